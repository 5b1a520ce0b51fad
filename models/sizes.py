"""Every size at which one engine hands over to another, and the work that each search may do.

`planner/search/strategies.py` says what runs where. Work is counted in about microseconds of one
core, at an effort of 1.
"""

# Paths of a DAG.
FEW_PATHS = 300
"""A search can afford to try every path as a target and as a stall."""
LISTED_STEPS = 2_000_000
"""The most paths × depth that are ever written out."""
TABLE_STEPS = 6000
"""Paths × depth up to which the programs give each path its own variables."""

# Solvers of the schedule LP.
LP_SIZE = 6000
"""Blocks × edges (or steps of listed paths) beyond which the ascent is far quicker than the LP."""
REFITTED_EDGES = 400
"""On a DAG with many paths, the LP, feedback by prices and fits for luck are worth their time up to
here."""
LOOP_LP_EDGES = 160
"""With loops the LP is dense, and takes seconds beyond this size."""
THRIFTY_LOOP_EDGES = 40
"""The same where spending is the objective, which needs a fine grid and takes minutes."""

# The simulator.
INVERTED_STATES = 1000
"""With loops, the `average` victim plans by an inverse matrix up to here: 8 MB for each thread."""

# Searches.
SEQUENCED_DAG_EDGES = 150
"""Up to here, the routes found on a DAG with many paths go on to the search over sequences."""
SEQUENCED_MDP_EDGES = 250
"""The same for the policies found where there is chance but no loop."""
SELECTED_PATHS, SELECTED_EDGES = 40, 400
"""Against the random victim, the MILP is as quick as the search over targets up to here."""
CLOSE_CALL_EDGES = 3000
"""Beyond this size, that search leaves a close call open, since its LP takes too long."""
MILP_EDGES = (2000, 400, 10)
"""The most usable edges for the phase MILP on one, three and five blocks."""
MILP_BESIDE_EDGES = 14
"""The most usable edges at which a few nodes of it are tried after the local search."""
PROOF_EDGES = 120
"""The most edges, with few paths, on which schedules are proved against Q-learning."""
PROOF_PATHS = 60
"""Beyond so many paths that proof seldom closes in spare time, and must be asked for."""

# Bounds.
PRUNING_DEPTH = 200
"""Deeper than this, the quick bound costs a search more time than its pruning saves."""
BOX_TESTS = 2e7
"""Paths × edges up to which the box is tested on each path."""
REACHABILITY_STEPS = 2000
"""Paths × depth up to which the LPs of the reachability bound are small."""
EXACT_RANGES_WORK = 2e9
"""Episodes² × pairs of rivals × steps up to which a random Q-learner is bounded episode by episode:
about a second."""
THOROUGH_EFFORT = 0.5
"""The effort below which the slow bounds and the MILP are left out."""
BRIEF_EFFORT = 0.1
"""The effort of each search, where a command runs many."""

# Work.
STEP_WORK = 0.01
"""One simulated step."""
SEQUENCE_WORK = 1.1e6
"""About a thousand schedules, after which the search over sequences seldom gains."""
TUNING_WORK = 9e5
"""Nine rounds of variation."""
ROUTE_PATIENCE = 1.6e6
"""Eighty routes in a row that gain nothing end a climb over a large DAG."""
POLICY_WORK = 1.3e6
"""A few hundred policies of a grid world, or a few of Taxi."""
EVOLUTION_WORK = 1e6
"""About twenty generations on a small DAG."""
TARGET_WORK = 3e6
"""The search over targets, where simulation and not a proof has the last word."""
CERTIFICATE_WORK = 2e5
"""A few hundred draws on a small DAG."""
RADIUS_WORK = 5e5
"""The draws with which each δ is tested."""
PROOF_WORK, ASKED_PROOF_WORK = 7e6, 7e7
"""A proof against Q-learning in spare time, and one for a given number of phases."""
PROOF_WORK_A_SECOND = 7e5
"""The most of it for each second of the time limit, so that work and not the clock ends it."""
REFIT_WORK = 5e4
"""The schedule LP of a small DAG, and its replay."""
BOUND_WORK = 5e6
"""The search over targets, as a bound."""
