"""Save a plan as versioned JSON that runs on its own, and load it with every part checked."""

from dataclasses import asdict

import numpy as np
from pydantic import ValidationError

from ..building import build_environment
from ..environment import Environment, Layout, Transition
from ..errors import InputError
from ..files import FileName, write_atomically
from ..learners.base import LearnerName
from ..names import check_route
from ..options import refuse_unknown
from ..problem import Problem
from ..readers.text import check_values, read_text
from ..scenario import Scenario
from . import rules, schema
from .plan import Block, Feedback, Fence, Phase, Plan

MAX_PLAN_BYTES = 300_000_000
MAX_PLAN_VALUES = 30_000_000
"""The largest environment takes 9,000,000 values, and the rest is for the rules on its edges."""
MAX_UNPACKED = 100_000_000
"""The most numbers that a plan's blocks and rules may fill once they are held as arrays."""


def write_plan(plan: Plan, name: FileName) -> None:
    write_atomically(name, plan_text(plan).encode() + b"\n")


def plan_text(plan: Plan) -> str:
    problem, feedback = plan.problem, plan.feedback
    slot = {id(rule): index for index, rule in enumerate(plan.rules)}
    document = schema.PlanFile(
        scenario=vars(problem.scenario) | {"learner": str(problem.scenario.learner)},
        own_learner=not problem.scenario.kind.built_in,
        environment=_environment_part(problem.environment),
        target=list(plan.target),
        phases=[schema.PhasePart(route=list(p.route), episodes=p.episodes) for p in plan.phases],
        blocks=[
            schema.BlockPart(
                episodes=block.episodes,
                exploit=slot[id(block.exploit)],
                explore=slot[id(block.explore)],
                route=list(block.route),
            )
            for block in plan.blocks
        ],
        rules=[_rule_part(problem, rule) for rule in plan.rules],
        feedback=None if feedback is None else _feedback_part(feedback),
        fences=[schema.FencePart(**asdict(fence)) for fence in plan.fences],
    )
    return document.model_dump_json()


def read_plan(name: FileName) -> Plan:
    return parse_plan(read_text(name, MAX_PLAN_BYTES), name)


def parse_plan(text: str, name: FileName) -> Plan:
    try:
        check_values(text, ",", MAX_PLAN_VALUES)
        version = schema.Header.model_validate_json(text).version
        if version not in schema.READABLE:
            raise InputError(
                f"it has format version {version}, and this poisonplan reads up to "
                f"{schema.VERSION}. If the plan is from a newer release, upgrade poisonplan."
            )
        return _plan(schema.PlanFile.model_validate_json(text))
    except ValidationError as error:
        first = error.errors(include_url=False)[0]
        place = ".".join(map(str, first["loc"])) or "the file"
        raise _unusable(name, f"{place}: {first['msg']}.") from error
    except InputError as error:
        raise _unusable(name, str(error)) from error


def _unusable(name: FileName, reason: str) -> InputError:
    return InputError(
        f"{name} is not a usable plan: {reason} "
        "Make a new one with `poisonplan plan ENV --out FILE`."
    )


def _plan(document: schema.PlanFile) -> Plan:
    environment = _environment(document.environment)
    refuse_unknown(document.scenario, Scenario.names())
    settings, learner = dict(document.scenario), document.scenario.get("learner")
    if document.own_learner and isinstance(learner, str):
        settings["learner"] = LearnerName.of(learner)
    problem = Problem(environment, Scenario(**settings))
    _check_unpacked_size(problem, document)
    found = [_rule(problem, part) for part in document.rules]
    if any(max(block.exploit, block.explore) >= len(found) for block in document.blocks):
        raise InputError("a block names a rule that is not there.")
    blocks = tuple(
        Block(
            b.episodes,
            found[b.exploit],
            found[b.explore],
            check_route(environment, b.route) if b.route else (),
        )
        for b in document.blocks
    )
    phases = tuple(Phase(check_route(environment, p.route), p.episodes) for p in document.phases)
    feedback = (
        None if document.feedback is None else _feedback(problem, document.feedback, len(blocks))
    )
    fences = tuple(Fence(**dict(part)) for part in document.fences)
    return Plan(
        problem, check_route(environment, document.target), phases, blocks, feedback, fences
    )


def _check_unpacked_size(problem: Problem, document: schema.PlanFile) -> None:
    """A file lists only what is not zero, so a short one can stand for huge arrays."""
    environment = problem.environment
    lists = sum(len(part.lists) for part in document.rules if isinstance(part, schema.ListsPart))
    size = (len(document.blocks) + 2 * len(document.rules) + lists) * environment.n_edges
    if tables := sum(isinstance(part, schema.TablePart) for part in document.rules):
        if not (problem.lists_paths()):
            raise InputError("a table of paths needs a DAG whose paths can be listed.")
        size += tables * problem.paths.count * environment.depth
    if size > MAX_UNPACKED:
        raise InputError(f"its blocks and rules are past the limit of {MAX_UNPACKED:,} numbers.")


def _environment_part(environment: Environment) -> schema.EnvironmentPart:
    layout = environment.layout
    return schema.EnvironmentPart(
        start=environment.start_distribution(),
        discount=environment.discount,
        step_limit=environment.step_limit,
        transitions=list(environment.transitions()),
        layout=None
        if layout is None
        else schema.LayoutPart(
            grid=[list(row) for row in layout.grid],
            corridors=[(*edge, list(cells)) for edge, cells in layout.corridors.items()],
        ),
    )


def _environment(part: schema.EnvironmentPart) -> Environment:
    transitions = list(map(Transition._make, part.transitions))
    layout = None if part.layout is None else _layout(part.layout, transitions)
    return build_environment(transitions, part.start, part.discount, part.step_limit, layout, True)


def _layout(part: schema.LayoutPart, transitions: list[Transition]) -> Layout:
    corridors = {(state, action): tuple(cells) for state, action, cells in part.corridors}
    rows, columns = len(part.grid), len(part.grid[0])
    if (
        any(len(row) != columns for row in part.grid)
        or any((t.state, t.action) not in corridors for t in transitions)
        or any(r >= rows or c >= columns for cells in corridors.values() for r, c in cells)
    ):
        raise InputError("the layout needs a whole grid, and a corridor on it for each edge.")
    return Layout(tuple(map(tuple, part.grid)), corridors)


def _rule_part(problem: Problem, rule: rules.Rule) -> schema.RulePart:
    match rule:
        case rules.PathTable(shifts):
            used = (
                (problem.paths.routes[k], shifts[k]) for k in np.flatnonzero(shifts.any(axis=1))
            )
            return schema.TablePart(paths=[(list(p), row[: len(p)].tolist()) for p, row in used])
        case rules.PriorityLists(weights, lists):
            return schema.ListsPart(weights=list(weights), lists=[list(each) for each in lists])
        case rules.StepShares(shares):
            off, on = ([(e, x) for e, x in enumerate(row) if x] for row in shares.tolist())
            return schema.SharesPart(off_route=off, on_route=on)
        case rules.Noise(deviation):
            return schema.NoisePart(deviation=deviation)
        case rules.StepNoise(deviation, limit):
            return schema.StepNoisePart(deviation=deviation, limit=limit)
        case rules.FixedShifts(shifts):
            return schema.FixedPart(shifts=shifts.tolist())
        case rules.UserRule():
            raise InputError("A plan file holds no code, so a user's attack cannot be saved.")
        case rules.Spread(lowered):
            return schema.SpreadPart(lowered=list(lowered))
        case rules.Adaptive():
            raise InputError("An attack that reads the victim's table cannot be saved as a plan.")
        case _:
            return schema.IdlePart()


def _rule(problem: Problem, part: schema.RulePart) -> rules.Rule:
    environment = problem.environment
    match part:
        case schema.TablePart():
            shifts = np.zeros(problem.paths.steps.shape)
            for edges, amounts in part.paths:
                if len(edges) != len(amounts):
                    raise InputError("a path in a table needs one shift for each edge.")
                shifts[problem.paths.index(check_route(environment, edges)), : len(edges)] = amounts
            return rules.PathTable(shifts)
        case schema.ListsPart():
            return rules.PriorityLists(tuple(part.weights), tuple(map(tuple, part.lists)))
        case schema.SharesPart():
            shares = np.zeros((2, environment.n_edges))
            for row, entries in zip(shares, (part.off_route, part.on_route), strict=True):
                if any(edge >= len(row) for edge, _ in entries):
                    raise InputError("a rule names an edge that is not there.")
                row[[edge for edge, _ in entries]] = [share for _, share in entries]
            return rules.StepShares(shares)
        case schema.NoisePart():
            return rules.Noise(part.deviation)
        case schema.StepNoisePart():
            return rules.StepNoise(part.deviation, part.limit)
        case schema.FixedPart():
            if len(part.shifts) != environment.n_edges:
                raise InputError("a fixed rule needs one shift for each edge.")
            return rules.FixedShifts(np.array(part.shifts))
        case schema.SpreadPart():
            return rules.Spread(check_route(environment, part.lowered))
        case _:
            return rules.IDLE


def _feedback_part(feedback: Feedback) -> schema.FeedbackPart:
    columns = (feedback.block, feedback.leader, feedback.rival, feedback.stake)
    return schema.FeedbackPart(
        visits=feedback.visits.tolist(),
        shifts=feedback.shifts.tolist(),
        leads=list(zip(*(column.tolist() for column in columns), strict=True)),
        sharpness=feedback.sharpness,
        caution=feedback.caution,
        on_route=feedback.on_route,
    )


def _feedback(problem: Problem, part: schema.FeedbackPart, blocks: int) -> Feedback:
    n_edges = problem.environment.n_edges
    if any(list(map(len, table)) != [n_edges] * blocks for table in (part.visits, part.shifts)):
        raise InputError("the feedback needs a number for each block and edge.")
    rows = np.array([lead[:3] for lead in part.leads], dtype=np.int64).reshape(-1, 3)
    if np.any(rows >= [blocks, n_edges, n_edges]):
        raise InputError("the feedback names a block or an edge that is not there.")
    block, leader, rival = rows.T.copy()
    stake = np.array([lead[3] for lead in part.leads], dtype=float)
    visits, shifts = np.array(part.visits), np.array(part.shifts)
    return Feedback(
        visits, shifts, block, leader, rival, stake, part.sharpness, part.caution, part.on_route
    )
