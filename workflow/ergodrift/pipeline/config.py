"""The study config. These models are the schema: `config/schema.json` is generated from them."""

import re
from collections.abc import Iterable
from functools import reduce
from operator import or_
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    SerializeAsAny,
    create_model,
    model_validator,
)

from ergodrift.analysis.questions import Questions
from ergodrift.errors import InputError, suggest
from ergodrift.learn import LEARNERS, learner_class
from ergodrift.learn.learner import Learner
from ergodrift.models.catalogue import lookup
from ergodrift.models.dynamics import from_expressions
from ergodrift.models.written import SETTINGS, Written
from ergodrift.pipeline.experiments import experiment_class
from ergodrift.series.options import ReadOptions
from ergodrift.theory import EXPERIMENTS

MAX_SAMPLES, MAX_REPLICATES, MAX_STEPS = 10**8, 10**5, 10**12


def _file_name(name: str) -> str:
    if not re.fullmatch(r"\w([\w .+-]{0,62}[\w+])?", name):
        raise InputError(f"{name!r} cannot be a name. Use up to 64 letters, digits, spaces and _ . + -")
    return name


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _whole(value: Any) -> Any:
    """YAML reads 1e5 as text."""
    return float(value) if isinstance(value, str) and re.fullmatch(r"[\d.]+[eE]\+?\d+", value) else value


Name = Annotated[str, AfterValidator(_file_name)]
Count = Annotated[int, Field(ge=1, le=MAX_STEPS), BeforeValidator(_whole)]
Sizes = Annotated[
    list[Annotated[Count, Field(le=MAX_SAMPLES)]],
    Field(min_length=1, max_length=100),
    BeforeValidator(_as_list),
    AfterValidator(lambda sizes: sorted(set(sizes))),
]


class System(Written):
    """A known SDE, dX = drift dt + noise dW: written out, or named from the catalogue."""

    observables: dict[Name, str] = Field(default={})
    """Further expressions whose statistics are wanted, by name."""
    samples: Sizes | None = None
    """This system's own sample sizes, in place of the study's."""
    burn_in: NonNegativeFloat | None = None
    """The time dropped before sampling. By default the transient plus ten correlation times."""
    stride: Count | None = None
    """The steps from one sample to the next. By default half a correlation time, and at most 64."""

    @model_validator(mode="after")
    def _can_be_learned(self) -> Self:
        if "step" not in self.equation:
            raise InputError("step is missing. Give variables, drift, noise and step, or a catalogue name.")
        dynamics = from_expressions(**self.equation)
        dynamics.observables(self.observables)
        if not dynamics.noise.sigma(dynamics.start[None] + [[0.0], [0.37]]).any():
            raise InputError("noise is zero, so there is no diffusion to learn. Give some variable noise.")
        return self


class Data(ReadOptions):
    """A measured series."""

    model_config = SETTINGS | ConfigDict(coerce_numbers_to_str=False)

    files: Annotated[list[str], Field(min_length=1), BeforeValidator(_as_list)]
    """Paths relative to the config file. Each file is a separate track."""
    burn_in: NonNegativeFloat = 0
    """The time dropped from the start of each track."""
    stride: Count | Literal["auto"] = 1
    """The steps from one sample to the next. `auto` is half the measured correlation time."""
    questions: Questions = Questions()
    """Responses, passage times and more, to work out from each model of this series."""


class LongRun(BaseModel):
    """The long run of each learned model."""

    model_config = SETTINGS

    duration: PositiveFloat | None = None
    """The time per path. By default a run goes on until its Monte Carlo error is small beside the model's."""
    paths: Annotated[Count, Field(multiple_of=16, le=2**24)] | None = None
    """By default 32 on a CPU and 4096 on a GPU."""
    shards: Literal[1, 2, 4, 8, 16] = 1
    """Into how many jobs the paths of one run are split. It needs `duration`, and changes no result."""

    @model_validator(mode="after")
    def _shards_have_one_length(self) -> Self:
        if self.shards > 1 and self.duration is None:
            raise InputError("shards needs a duration, because separate jobs cannot agree on when to stop.")
        return self


def _learner(settings: Any) -> Any:
    if not isinstance(settings, dict) or not isinstance(method := settings.get("method"), str):
        raise InputError("give a method, as in {method: spectral}.")
    if method not in LEARNERS:
        raise InputError(f"unknown method {method!r}. {suggest(method, LEARNERS)}")
    return settings


if TYPE_CHECKING:
    AnyLearner = Learner
else:
    _union = reduce(or_, map(learner_class, LEARNERS))
    AnyLearner = Annotated[_union, Field(discriminator="method"), BeforeValidator(_learner)]


class Sweep(BaseModel):
    """Claims that the slopes of the study's own systems lie in a range."""

    model_config = SETTINGS

    low: float = 0.8
    high: float = 1.25


def _experiments(blocks: Any) -> Any:
    """Each block's class is imported only when it is used, since together they are slow to load."""
    if not isinstance(blocks, dict):
        return blocks
    for name in blocks.keys() - {*EXPERIMENTS, "sweep"}:
        raise InputError(f"unknown experiment {name!r}. {suggest(str(name), [*EXPERIMENTS, 'sweep'])}")
    return dict(experiments_model(blocks).model_validate({name: blocks[name] or {} for name in blocks}))


def experiments_model(names: Iterable[str]) -> type[BaseModel]:
    blocks: dict[str, Any] = {
        name: (Sweep if name == "sweep" else experiment_class(name), None) for name in names
    }
    return create_model("Experiments", __config__=SETTINGS, **blocks)


class Study(BaseModel):
    """An ergodrift study."""

    model_config = SETTINGS

    seed: NonNegativeInt = 0
    systems: dict[Name, System] = {}
    """Known SDEs, which are simulated and then learned."""
    data: dict[Name, Data] = {}
    """Measured series, which enter at the subsample stage."""
    learners: dict[Name, AnyLearner] = {}
    """Each learns every system and series. By default spectral and relu, or auto if there are only data."""
    samples: Sizes = [10_000, 31_623, 100_000]
    """The sample sizes N for each system. Each is a prefix of the largest."""
    replicates: Annotated[Count, Field(le=MAX_REPLICATES)] = 32
    """Independent data sets for each system and sample size."""
    lags: Annotated[
        list[NonNegativeFloat],
        Field(max_length=1000),
        BeforeValidator(_as_list),
        AfterValidator(lambda lags: sorted(set(lags))),
    ] = []
    """Lags of the correlations, in each system's or series' time unit. By default one correlation time."""
    longrun: LongRun = LongRun()
    device: Literal["cpu", "cuda"] = "cpu"
    """Where simulations and long runs are done."""
    experiments: Annotated[dict[str, SerializeAsAny[BaseModel]], BeforeValidator(_experiments)] = {}
    """Checks of the papers' claims, which are written to claims.csv."""
    shard: Count | None = None
    """Replicates per job. By default up to 64, and fewer for large samples. It changes no result."""
    shared_cache: str | None = None
    """A folder, relative to the config file, in which several studies keep their artifacts."""

    @property
    def active_learners(self) -> dict[str, Learner]:
        methods = ("spectral", "relu") if self.systems else ("auto",)
        return self.learners or {method: learner_class(method)() for method in methods}

    def equation(self, name: str) -> dict[str, Any]:
        """A system that an experiment names: the study's own, or else the catalogue's."""
        return self.systems[name].equation if name in self.systems else lookup(name)

    @model_validator(mode="after")
    def _parts_fit_together(self) -> Self:
        if not (self.systems or self.data or self.experiments):
            raise InputError("there is nothing to do. Add systems, data or experiments.")
        if "sweep" in self.experiments and (not self.systems or self.replicates < 2):
            raise InputError("experiments.sweep: slopes need systems, and two or more replicates.")
        for section, names in (
            ("systems and data", [*self.systems, *self.data]),
            ("learners", [*self.learners]),
        ):
            folded = [name.casefold() for name in names]
            for name in (name for name in names if folded.count(name.casefold()) > 1):
                raise InputError(f"{section}: {name!r} is used twice, and would name one file. Rename one.")
        for name, system in self.systems.items():
            for label, learner in self.active_learners.items():
                with InputError.at(f"learners.{label}, on systems.{name} with the smallest of samples"):
                    learner.check(system.equation["variables"], (system.samples or self.samples)[0])
        block: Any
        for name, block in self.experiments.items():
            if name != "sweep":
                with InputError.at(f"experiments.{name}"):
                    block.check({key: from_expressions(**self.equation(key)) for key in block.system_names()})
        return self
