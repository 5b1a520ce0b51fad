"""The names under which files give each field and setting, and how to find them."""

import re
from collections.abc import Collection, Mapping, Sequence
from difflib import get_close_matches

from ..errors import InputError
from .text import quoted

Spellings = Mapping[str, Sequence[str]]
"""The names of each thing that is wanted. Where a file has two of them, the first counts."""


def _spellings(**names: str) -> Spellings:
    return {wanted: spelt.split() for wanted, spelt in names.items()}


_DISCOUNT = "discount gamma discount_factor discount_rate γ"
_FLAG = "terminated done terminal is_terminal is_done is_terminated terminates terminals dones"

EDGE_FIELDS = _spellings(
    source="source state from src idstatefrom from_state state_from source_state current_state "
    "from_node source_node from_id source_id state_id origin s s_from s_t start_state s0 s1 "
    "state1 node1 u obs observation start",
    target="target next_state next to destination dst idstateto to_state state_to target_state "
    "state_next new_state successor to_node target_node to_id target_id next_state_id dest "
    "destination_state sp s_prime state_prime s_next next_s ns s_to s_t_1 s_tp1 end_state s2 s1 "
    "state2 node2 v next_obs next_observation end",
    reward="reward weight rewards expected_reward immediate_reward payoff rew r r_t",
    action="action idaction action_id action_name actions act a a_t",
    probability="probability prob transition_probability transition_prob trans_prob "
    "probabilities probs proba chance pr p",
    terminated=f"{_FLAG} termination terminal_state next_terminal is_final final is_end ends end "
    "episode_end absorbing is_absorbing",
)
NODE_FIELDS = _spellings(
    start="start is_start initial is_initial start_state initial_state",
    terminal=f"{_FLAG} final is_final end is_end absorbing is_absorbing",
)
FIELDS = {
    **EDGE_FIELDS,
    "start": NODE_FIELDS["start"],
    **_spellings(
        discount=_DISCOUNT,
        directed="directed is_directed",
        undirected="undirected is_undirected bidirectional two_way",
        kind="type edge_type edgetype direction kind",
    ),
}
"""Beside an edge's own fields, those in which a table says something of the whole."""
SETTINGS = _spellings(
    start="start starts start_state start_states starting_state initial_state initial_states "
    "initial init init_state s0 start_distribution start_dist start_probabilities start_probs "
    "initial_distribution initial_dist init_dist initial_probabilities initial_state_distrib "
    "initial_state_distribution initial_state_dist isd mu0 mu_0 p0 rho0 rho_0 d0",
    discount=_DISCOUNT,
    step_limit="step_limit max_steps max_episode_steps",
    terminal=f"{_FLAG} terminal_states terminal_state terminal_mask final_states final_state "
    "end_states end_state ends end absorbing absorbing_states absorbing_state",
)
ARRAYS = _spellings(
    P="p transitions transition t transition_matrix transition_probabilities transition_probs",
    R="r rewards reward reward_matrix",
)

_PRIMED = re.compile(r"^\s*(s|state)['’′_]\s*$", re.IGNORECASE)
_NEAR = 0.85
"""The likeness from which a name is a slip: `probabilty` is one, and `stars` is not."""


def key_of(name: object) -> str:
    """`name` without regard to capitals, spacing or a unit in brackets. `s'` is `s_prime`."""
    text = _PRIMED.sub(r"\1 prime", re.split(r"[(\[]", str(name))[0])
    return "_".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower()))


def locate(names: Sequence[object], wanted: Spellings) -> dict[str, int]:
    """The position among `names` of each `wanted` thing that is there. A name serves once."""
    keys: list[str | None] = [key_of(name) for name in names]
    found = {}
    for name, spellings in wanted.items():
        if spelling := next((each for each in spellings if each in keys), None):
            if keys.count(spelling) > 1:
                raise InputError(f"{spelling!r} is given twice; keep one.")
            found[name] = keys.index(spelling)
            keys[found[name]] = None
    return found


def locate_fields(names: Sequence[object]) -> dict[str, int]:
    """The position among `names` of each field of a record."""
    found = locate(names, FIELDS)
    refuse_misspelt(unused(names, found), EDGE_FIELDS.keys() - found.keys())
    return found


def unused(names: Sequence[object], found: Mapping[str, int]) -> list[object]:
    """The `names` that `locate` has not `found`."""
    used = set(found.values())
    return [name for index, name in enumerate(names) if index not in used]


def refuse_misspelt(names: Sequence[object], absent: Collection[str]) -> None:
    """Other names are ignored, so a slip in an optional one would change the model."""
    for name in names[:100]:
        key = key_of(name)[:40]
        alike = [each for each in absent if each[0] == key[:1]]
        if near := get_close_matches(key, alike, n=1, cutoff=_NEAR):
            raise InputError(f"{quoted(name)} is not a known name; write {near[0]}, or remove it.")
