"""From an experiment to its runs. All that can be checked is checked here, before any starts."""

import itertools
import math
import pickle
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import cloudpickle
import pydantic

from baselines.compare.experiment.definition import MAX_RUNS, Experiment, Variant
from baselines.compare.experiment.domains import domain_of, domains, setting_names
from baselines.compare.experiment.fingerprints import is_shipped, package_digest
from baselines.compare.experiment.metrics import TIMINGS
from baselines.compare.experiment.policies import PolicySpec, policy_spec
from baselines.domain import Domain
from baselines.policy.own_code import is_reference, resolve, source_digest
from warehouse_env.config.allocators import INSTALLED_ALLOCATORS
from warehouse_env.config.values import as_text, plain
from warehouse_env.support.files.digests import digest, file_digest
from warehouse_env.support.validation import parse_call, unknown


@dataclass(frozen=True)
class Case:
    """One scenario at one point of a sweep."""

    group: str  # the scenario's label, which the points of a sweep share
    point: Mapping[str, Any]  # the swept settings
    scenario: str
    domain: str
    changes: bytes = field(repr=False)  # the settings given, pickled: they may hold functions
    flags: tuple[str, ...] | None  # the same for the command line; None if it cannot say them
    settings: Mapping[str, Any]  # every setting, as plain values
    shipped: bool  # neither the environment nor any setting is the user's code
    digest: str
    published: Mapping[str, float]

    @property
    def name(self) -> str:
        swept = (f"{name}={as_text(value)}" for name, value in self.point.items())
        return ", ".join([self.group, *swept])

    @property
    def metrics(self) -> tuple[str, ...]:
        """Those that it can be ranked by."""
        return (*domains()[self.domain].metrics(self.settings), *TIMINGS)

    def interface(self, policy: Any) -> Mapping[str, Any]:
        """The settings that this policy brings to the case."""
        ask = domains()[self.domain].interface
        return ask(policy, self.scenario, **self._changes()) if ask else {}

    def make(self, interface: Mapping[str, Any]) -> Any:
        return domains()[self.domain].make(self.scenario, **self._changes(), **interface)

    def _changes(self) -> dict[str, Any]:
        return _resolved(pickle.loads(self.changes))


class Run(NamedTuple):
    case: Case
    policy: PolicySpec
    seed: int

    @property
    def shipped(self) -> bool:
        return self.case.shipped and self.policy.shipped

    def command(self) -> str | None:
        """What repeats this run alone."""
        if isinstance(self.policy.source, bytes) or self.case.flags is None:
            return None
        words = ["--policy", self.policy.source, "--seed", str(self.seed), *self.case.flags]
        return shlex.join(["fleetgym", "run", self.case.scenario, *words])


def plan_runs(experiment: Experiment, one_scenario: bool = False) -> list[Run]:
    specs = _specs(experiment.policies)
    variants = experiment.scenarios or _default_scenarios(experiment, specs, one_scenario)
    used = {domain.name: domain for domain in (domain_of(each.scenario) for each in variants)}
    specs = specs or _specs(tuple(n for each in used.values() for n in each.policies))
    _check_matches(experiment, specs, used)
    points = (math.prod(map(len, (v.sweep | experiment.sweep).values())) for v in variants)
    if (count := sum(points) * len(specs) * len(experiment.seeds)) > MAX_RUNS:
        raise ValueError(f"That makes {count:,} runs; the most is {MAX_RUNS:,}.")
    cases: dict[str, Case] = {}
    for case in (case for variant in variants for case in _cases(variant, experiment)):
        if cases.setdefault(case.name, case).digest != case.digest:
            raise ValueError(f"Two scenarios are called {case.name!r}: give each a `name`.")
    rankable = {name for case in cases.values() for name in case.metrics}
    if experiment.metric not in (None, *rankable):
        raise ValueError(unknown("metric for these scenarios", experiment.metric, sorted(rankable)))
    for case, each in itertools.product(cases.values(), specs):
        if each.domain in (None, case.domain):
            _check_interface(case, each)
    return [
        Run(case, each, seed)
        for case in cases.values()
        for each in specs
        if each.domain in (None, case.domain)
        for seed in experiment.seeds
    ]


def _check_interface(case: Case, spec: PolicySpec) -> None:
    try:
        case.interface(spec.claims)
    except ValueError as error:
        raise ValueError(f"{spec.label} in {case.name}: {error}") from None


def _specs(policies: tuple[Any, ...]) -> list[PolicySpec]:
    found: dict[str, PolicySpec] = {}
    for item in policies:
        ((label, policy),) = item.items() if isinstance(item, dict) else [(None, item)]
        new = policy_spec(policy, label)
        if found.setdefault(new.label, new).digest != new.digest:
            raise ValueError(f"Two policies are called {new.label!r}: give each its own label.")
    return list(found.values())


def _default_scenarios(
    experiment: Experiment, specs: list[PolicySpec], only_one: bool
) -> tuple[Variant, ...]:
    """Settings given alone start from a domain's first scenario: the others may not fit them."""
    wanted = {each.domain for each in specs if each.domain} or {"warehouse"}
    found = [domain for domain in domains().values() if domain.name in wanted]
    variants = []
    for domain in found[:1] if only_one else found:
        first = next(iter(domain.scenarios))
        if {*experiment.settings, *experiment.sweep} & {*setting_names(domain)}:
            variants.append(Variant(scenario=first, name=domain.name))
        else:
            names = (not only_one and domain.default_scenarios) or (first,)
            variants += [Variant(scenario=name) for name in names]
    return tuple(variants)


def _check_matches(
    experiment: Experiment, specs: list[PolicySpec], used: dict[str, Domain]
) -> None:
    for each in specs:
        if each.domain not in (None, *used):
            raise ValueError(f"{each.label} needs a {each.domain} scenario, and none is given.")
    for name in used:
        if not any(each.domain in (None, name) for each in specs):
            raise ValueError(f"None of these policies can drive a {name} scenario.")
    known = {name for domain in used.values() for name in setting_names(domain)}
    for name in (*experiment.settings, *experiment.sweep):
        if name not in known:
            raise ValueError(unknown(f"{' or '.join(used)} setting", name, known))
    labels = [each.label for each in specs]
    if experiment.baseline not in (None, *labels):
        raise ValueError(unknown("baseline", experiment.baseline, labels))


def _cases(variant: Variant, experiment: Experiment) -> Iterator[Case]:
    """The experiment's settings and sweeps win over the scenario's, where its domain has them."""
    domain = domain_of(variant.scenario)
    known = setting_names(domain)
    for holder in (variant, experiment):
        if both := holder.settings.keys() & holder.sweep.keys():
            raise ValueError(f"{min(both)} is both set and swept: choose one.")
    fixed = {name: value for name, value in experiment.settings.items() if name in known}
    sweep = {name: values for name, values in variant.sweep.items() if name not in fixed}
    sweep |= {name: values for name, values in experiment.sweep.items() if name in known}
    for values in itertools.product(*sweep.values()):
        changes = variant.settings | fixed | dict(zip(sweep, values, strict=True))
        try:
            yield _case(variant, domain, changes, tuple(sweep))
        except ValueError as error:
            label = variant.name or variant.scenario
            raise ValueError(str(error) if label in str(error) else f"{label}: {error}") from None


def _case(
    variant: Variant, domain: Domain, changes: dict[str, Any], swept: tuple[str, ...]
) -> Case:
    resolved = _resolved(changes)
    if domain.describe:
        every, content = domain.describe(variant.scenario, **resolved)
    else:
        every = dict(domain.make(variant.scenario, **resolved).settings)
        content = file_digest(variant.scenario).encode()
    code = {name: value for name, value in resolved.items() if _is_code(value)}
    named = {name: changes[name] for name in code if is_reference(changes[name])}
    settings = {name: plain(value) for name, value in every.items() if name != "scenario"} | named
    objects = [cloudpickle.dumps(code[name]) for name in code if name not in named]
    sources = [source_digest(value) for value in code.values()]
    package = package_digest(domain.make.__module__.partition(".")[0])
    flags = (f"--{name.replace('_', '-')}={as_text(settings[name])}" for name in changes)
    return Case(
        group=variant.name or variant.scenario,
        point={name: settings[name] for name in swept},
        scenario=variant.scenario,
        domain=domain.name,
        changes=cloudpickle.dumps(changes),
        flags=None if objects else tuple(map(_switch, flags)),
        settings=settings,
        shipped=is_shipped(domain.make) and not code and _has_shipped_allocator(settings),
        digest=digest(variant.scenario, settings, content, package, *objects, *sources),
        published=variant.published,
    )


def _has_shipped_allocator(settings: Mapping[str, Any]) -> bool:
    name = parse_call(settings.get("allocator") or "none")[0]
    return name not in INSTALLED_ALLOCATORS.targets or is_shipped(INSTALLED_ALLOCATORS.load(name))


def _switch(flag: str) -> str:
    name, _, value = flag.partition("=")
    return {"true": name, "false": f"--no-{name[2:]}"}.get(value, flag)


def _is_code(value: Any) -> bool:
    if isinstance(value, str | pydantic.BaseModel):
        return False
    return isinstance(text := plain(value), str) and text.startswith("<")


def _resolved(changes: Mapping[str, Any]) -> dict[str, Any]:
    return {name: resolve(each) if is_reference(each) else each for name, each in changes.items()}
