"""Ranges that hold a real victim's table under every attack, on one draw of its luck."""
