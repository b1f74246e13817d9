"""The stored form of a model: each kind of part, its fields, and the class and attributes behind them.

Files hold only the kinds' and the fields' names, so classes and attributes can be renamed freely.
"""

from ergodrift.models.changes import Misfit
from ergodrift.models.circles import GuardedArcs, OnCircles
from ergodrift.models.dynamics import MAX_VARIABLES, Dynamics
from ergodrift.models.equation import Equation
from ergodrift.models.estimates import Estimates, Score
from ergodrift.models.expressions import MAX_LENGTH
from ergodrift.models.features import KERNELS, KernelSections, ReLU
from ergodrift.models.fields import Affine, Expansion, Formulas, Standardised, Sum
from ergodrift.models.fit import DataSummary, Fit, Summary
from ergodrift.models.noise import ConstantNoise, Noise, StateNoise
from ergodrift.models.observation import Observation, Season, Trend
from ergodrift.models.parts import Field
from ergodrift.models.products import Products
from ergodrift.models.tails import Guarded, Region
from ergodrift.models.uncertainty import Uncertain, UncertainFormulas, UncertainNoise
from ergodrift.models.varying import VaryingCorrelation, VaryingNoise
from ergodrift.models.verdict import GRADES, Verdict
from ergodrift.storage.types import (
    Choice,
    Dimension,
    Flag,
    Inline,
    Integer,
    Json,
    Kind,
    List,
    Maybe,
    Named,
    Nested,
    Number,
    Numbers,
    Row,
    Text,
    Type,
)

FORMAT_VERSION = 2

# The limits are beyond what any learner makes. They keep a small file from asking for endless work.
_MANY = MAX_VARIABLES**2
VARIABLE, SOURCE = Dimension("variable", MAX_VARIABLES), Dimension("source", MAX_VARIABLES)
# An angle is two inputs, and the features of an affine field are its outputs.
INPUT, OUTPUT, OTHER = (Dimension(name, 2 * MAX_VARIABLES) for name in ("input", "output", "other"))
FEATURE, FACTOR, ITEM = (Dimension(name, _MANY) for name in ("feature", "factor", "item"))
KERNEL, PARAMETER = Dimension("kernel", 64), Dimension("parameter", _MANY)
CHECK, CYCLE, CORRECTION, WARNING = (Dimension(n, 256) for n in ("check", "cycle", "correction", "warning"))
ROW, RIVAL = Dimension("row", 2**31), Dimension("rival", 16)
POWER, LIMIT = Dimension("power", MAX_VARIABLES), Dimension("limit", 2 * MAX_VARIABLES)

MODEL, FUNCTION, NOISE = Nested("model", Dynamics), Nested("function", Field), Nested("noise", Noise)
REGION = Nested("region", Region)
NUMBER, POSITIVE = Number(), Number(positive=True)
INDEX, COUNT = Integer(0, MAX_VARIABLES - 1), Integer(1, MAX_VARIABLES)
SIZE, SENTENCE = Integer(1, 2**53), Text(2**20)
NAMES = List(Text(1000), VARIABLE)
ANGLES = List(Row(INDEX, NUMBER, NUMBER), VARIABLE)

_FIRST_FACTOR = "first", Integer(0, _MANY)
_FORMULAS: dict[str, tuple[str, Type]] = {
    "expressions": ("texts", List(Text(MAX_LENGTH), ITEM)),
    "variables": ("variables", NAMES),
    "parameters": ("parameters", Maybe(Named(NUMBER), {})),
    "clip_roots": ("clip_roots", Flag()),
}
_TREND: dict[str, Type] = {
    "origin": NUMBER,
    "coefficients": Named(List(NUMBER, ITEM)),
    "variance_explained": Named(NUMBER),
}
_TAILS: dict[str, tuple[str, Type]] = {
    "function": ("inner", FUNCTION),
    "region": ("region", REGION),
    "rate": ("rate", NUMBER),
}
_ESTIMATE: dict[str, tuple[str, Type]] = {
    "function": ("value", FUNCTION),
    "basis": ("features", FUNCTION),
    "covariance_factors": ("factors", Numbers(FACTOR, FEATURE, OUTPUT)),
    "first_factor": _FIRST_FACTOR,
}

KINDS = (
    Kind(
        "sde",
        Dynamics,
        variables=NAMES,
        drift=FUNCTION,
        noise=NOISE,
        start=Numbers(VARIABLE),
        step=Maybe(POSITIVE),
        bounds=Maybe(Named(Row(Maybe(NUMBER), Maybe(NUMBER))), {}),
        periods=Maybe(Named(Row(NUMBER, NUMBER)), {}),
        equation=Maybe(Nested("equation", Equation)),
        fit=Maybe(Nested("fit", Fit)),
        annotations=Maybe(Named(Json()), {}),
    ),
    Kind(
        "fit",
        Fit,
        learner=Named(Json()),
        samples=SIZE,
        chain=Flag(),
        summary=Nested("summary", Summary),
        observation=Maybe(Nested("observation", Observation)),
        stationary=Flag(),
        markov_time=Maybe(POSITIVE),
        selected=Maybe(Flag(), False),
        rivals=Maybe(List(MODEL, RIVAL), ()),
        effective_parameters=("complexity", Maybe(NUMBER)),
        estimates=Maybe(Nested("estimates", Estimates)),
        audit=Maybe(Named(Named(Json()))),
        data=Maybe(Nested("data", DataSummary)),
        score=Maybe(Nested("score", Score)),
        verdict=Maybe(Nested("verdict", Verdict)),
        epsilon=Maybe(NUMBER),
        drift_error=Maybe(NUMBER),
    ),
    Kind(
        "summary",
        Summary,
        family=Maybe(SENTENCE),
        description=Maybe(SENTENCE),
        equations=Maybe(List(SENTENCE, ITEM), ()),
        latex=Maybe(List(SENTENCE, ITEM), ()),
        coefficients=Maybe(Named(Named(NUMBER))),
        memory=Maybe(Choice("second-order", "coloured")),
        coarse=Maybe(Flag()),
        too_coarse=Maybe(Flag()),
        corrections=Maybe(List(SENTENCE, CORRECTION), ()),
        warnings=Maybe(List(SENTENCE, WARNING), ()),
    ),
    Kind(
        "observation",
        Observation,
        noise=Inline(VARIABLE),
        exposure=Maybe(POSITIVE, 0.0),
        noise_time=Maybe(List(POSITIVE, ITEM), ()),
        saturation=Maybe(List(Row(INDEX, NUMBER, Integer(-1, 1)), LIMIT), ()),
        season=Maybe(Nested("season", Season)),
        trend=Maybe(Nested("trend", Trend)),
        spikes=Maybe(List(Integer(0, 2**53), ROW), ()),
    ),
    Kind("trend", Trend, **_TREND),
    Kind(
        "season",
        Season,
        **_TREND,
        frequencies=List(POSITIVE, FEATURE),
        periods=List(POSITIVE, CYCLE),
        harmonics=Integer(1, _MANY),
    ),
    Kind(
        "data_summary",
        DataSummary,
        step=POSITIVE,
        increments=SIZE,
        time_unit=SENTENCE,
        units=Named(SENTENCE),
        reading=List(SENTENCE, ITEM),
        visited=Inline(ROW, VARIABLE),
        first_time=Maybe(NUMBER, 0.0),
    ),
    Kind(
        "verdict",
        Verdict,
        grade=Choice(*GRADES),
        headline=Text(MAX_LENGTH),
        findings=List(Text(MAX_LENGTH), ITEM),
        failed_checks=("failed", List(Text(100), CHECK)),
    ),
    Kind(
        "equation",
        Equation,
        drift=List(Text(MAX_LENGTH), VARIABLE),
        noise=List(List(Text(MAX_LENGTH), SOURCE), VARIABLE),
        parameters=Named(NUMBER),
    ),
    Kind(
        "parameter_estimates",
        Estimates,
        names=List(Text(2000), PARAMETER),
        estimate=Numbers(PARAMETER),
        standard_error=Numbers(PARAMETER),
        low=Numbers(PARAMETER),
        high=Numbers(PARAMETER),
    ),
    Kind(
        "score",
        Score,
        log_likelihood=NUMBER,
        parameters=NUMBER,
        samples=SIZE,
        record_hash=("record", Text(64)),
    ),
    # Functions of the state
    Kind("formulas", Formulas, **_FORMULAS),
    Kind(
        "estimated_formulas",
        UncertainFormulas,
        **_FORMULAS,
        free=List(Text(1000), PARAMETER),
        covariance_factors=("factors", Numbers(FACTOR, PARAMETER)),
        first_factor=_FIRST_FACTOR,
    ),
    Kind("affine", Affine, matrix=Numbers(OUTPUT, INPUT), offset=Numbers(OUTPUT)),
    Kind("sum", Sum, terms=("parts", List(FUNCTION, ITEM))),
    Kind(
        "standardised",
        Standardised,
        function=("inner", FUNCTION),
        centre=Numbers(INPUT),
        scale=Numbers(INPUT),
    ),
    Kind("circle_embedding", OnCircles, function=("inner", FUNCTION), angles=("ranges", ANGLES)),
    Kind(
        "basis_expansion",
        Expansion,
        basis=("features", FUNCTION),
        coefficients=("weights", Numbers(FEATURE, OUTPUT)),
    ),
    Kind(
        "relu_basis",
        ReLU,
        weights=("directions", Numbers(FEATURE, INPUT)),
        biases=("offsets", Numbers(FEATURE)),
    ),
    Kind(
        "kernel_basis",
        KernelSections,
        centres=("landmarks", Numbers(FEATURE, INPUT)),
        kernels=List(Choice(*KERNELS), KERNEL),
        bandwidth=POSITIVE,
        degree=Integer(1, 64),
    ),
    Kind(
        "tensor_product_basis",
        Products,
        lower=Numbers(INPUT),
        upper=Numbers(INPUT),
        periodic=List(Flag(), INPUT),
        orders=List(List(Integer(0, 1024), INPUT), FEATURE),
        continued=Maybe(Flag(), False),
    ),
    Kind(
        "convex_region",
        Region,
        lower=Numbers(INPUT),
        upper=Numbers(INPUT),
        centre=Numbers(INPUT),
        whitening=Numbers(INPUT, OTHER),
        radius=NUMBER,
    ),
    Kind("restoring_tails", Guarded, **_TAILS),
    Kind("restoring_tails_on_arcs", GuardedArcs, **_TAILS, angles=("ranges", ANGLES)),
    Kind("estimate", Uncertain, **_ESTIMATE),
    Kind("estimate_with_residual", Misfit, **_ESTIMATE, residual=("missed", Maybe(FUNCTION))),
    # Noise
    Kind("constant_noise", ConstantNoise, sigma=("matrix", Numbers(OUTPUT, SOURCE))),
    Kind(
        "estimated_constant_noise",
        UncertainNoise,
        sigma=("matrix", Numbers(OUTPUT, SOURCE)),
        covariance_factors=("factors", Numbers(FACTOR, OUTPUT, OTHER)),
        first_factor=_FIRST_FACTOR,
    ),
    Kind(
        "sparse_noise",
        StateNoise,
        entries=FUNCTION,
        positions=List(Row(INDEX, INDEX), ITEM),
        shape=Row(COUNT, COUNT),
    ),
    Kind(
        "heteroscedastic_noise",
        VaryingNoise,
        variances=FUNCTION,
        least_variances=("floor", Numbers(OUTPUT)),
        unit_noise=("mixing", NOISE),
        vanishing=List(Row(INDEX, NUMBER, NUMBER), ITEM),
        degenerate=INDEX,
        powers=Maybe(List(Row(INDEX, NUMBER, NUMBER, POSITIVE), POWER), ()),
    ),
    Kind("correlated_noise", VaryingCorrelation, correlations=("pairs", FUNCTION), size=Integer(1, 32)),
)
