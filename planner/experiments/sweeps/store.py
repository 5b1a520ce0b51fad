"""The record of a sweep's finished cells, and of the files that it has written.

It is a SQLite database, so a commit is whole or absent whenever the process dies, and its lock,
which keeps a second sweep out, dies with the process.
"""

import hashlib
import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from ....models.errors import InputError
from ....models.files import check_writable, write_atomically

_APPLICATION = int.from_bytes(b"ppsw")
_SCHEMA = f"""
    BEGIN EXCLUSIVE;
    PRAGMA application_id = {_APPLICATION};
    CREATE TABLE IF NOT EXISTS cells (key TEXT PRIMARY KEY, figures TEXT NOT NULL);
    CREATE TABLE IF NOT EXISTS files (name BLOB, digest TEXT, PRIMARY KEY (name, digest));
    COMMIT;
"""
_ANY_CONTENT = ""


class Store:
    """An open record. Get one from `open_store`."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def get(self, key: str) -> dict[str, Any] | None:
        found = self._database.execute("SELECT figures FROM cells WHERE key = ?", (key,)).fetchone()
        return None if found is None else json.loads(found[0])

    def put(self, key: str, figures: dict[str, Any]) -> None:
        self._database.execute("REPLACE INTO cells VALUES (?, ?)", (key, json.dumps(figures)))

    def check_own(self, file: Path) -> None:
        """Refuse a file that cannot be written, or that holds anything but what we wrote."""
        check_writable(file)
        if file.exists():
            query = "SELECT 1 FROM files WHERE name = ? AND digest IN (?, ?)"
            with file.open("rb") as content:
                digest = hashlib.file_digest(content, "sha256").hexdigest()
            values = (os.fsencode(file.name), digest, _ANY_CONTENT)
            if self._database.execute(query, values).fetchone() is None:
                raise _not_ours(file)

    def claim(self, file: Path, digest: str = _ANY_CONTENT) -> None:
        """Record that `file` is about to be written, with this content or with any."""
        self.check_own(file)
        self._database.execute("REPLACE INTO files VALUES (?, ?)", (os.fsencode(file.name), digest))

    def write(self, file: Path, data: bytes) -> None:
        """Replace a file of ours. The claim comes first, so a kill in between strands nothing."""
        self.claim(file, hashlib.sha256(data).hexdigest())
        write_atomically(file, data)


def store_name(table: Path) -> Path:
    return table.with_name(f"{table.name}.sqlite")


@contextmanager
def open_store(table: Path) -> Iterator[Store]:
    """Open and lock the record that lies beside `table`, or begin one."""
    check_writable(table)
    name = store_name(table)
    if table.exists() and not name.exists():
        raise _not_ours(table)
    check_writable(name)
    try:
        database = sqlite3.connect(name.absolute(), timeout=2.0, isolation_level=None)
        with closing(database):
            database.execute("PRAGMA locking_mode = EXCLUSIVE")
            (owner,) = database.execute("PRAGMA application_id").fetchone()
            if owner != _APPLICATION and name.stat().st_size:
                raise _not_ours(name)
            database.executescript(_SCHEMA)
            store = Store(database)
            store.check_own(table)
            yield store
    except sqlite3.Error as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise InputError(
                f"Another sweep is writing {table}; wait for it, or give another --out."
            ) from error
        raise InputError(
            f"Cannot use {name} as the record of finished cells ({error}); "
            "check the disk, or give another --out."
        ) from error


def _not_ours(file: Path) -> InputError:
    return InputError(
        f"{file} exists, and this command did not write it or it has been changed since; "
        "move it away, or give another --out. No finished cell is lost."
    )
