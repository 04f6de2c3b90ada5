"""The content of model and transfer files, key by key. docs/file-format.md explains each.

A change to a key is a new version of the format, with a step in the upgrades. Classes may be renamed or moved freely.
"""

from nird.chemometrics.diagnostics import FactorSpace, Limits
from nird.chemometrics.envelope import Envelope
from nird.chemometrics.nuisance import Covariance
from nird.chemometrics.preprocessing import Preprocessing, Step
from nird.model.artifact import Probes
from nird.model.classifier import Classifier, Training
from nird.model.equation import LinearEquation
from nird.model.format_types import Array, ListOf, MapOf, Nullable, OneOf, Option, Record, Scalar
from nird.model.pls import PlsRegression, Ranked, Search, Selection
from nird.model.slave import SlaveLimits, Trial

VERSION = 2

TEXT = Scalar(str)
NUMBER = Scalar(float)
INTEGER = Scalar(int)
FLAG = Scalar(bool)
ARRAY = Array()
OPTIONS = MapOf(Option())

STEP = Record(Step, name=TEXT, parameters=ListOf(INTEGER), learned=Nullable(ARRAY), origin=TEXT, arrays=ListOf(ARRAY))
PREPROCESSING = Record(Preprocessing, x=ARRAY, columns=ARRAY, breaks=ListOf(INTEGER), steps=ListOf(STEP))
ENVELOPE = Record(Envelope, centre=ARRAY, scale=ARRAY, directions=ARRAY, typical_total=NUMBER, typical_peak=NUMBER)
PROBES = Record(Probes, spectra=ARRAY, predictions=ARRAY)

RANKED = Record(Ranked, preprocess=ListOf(TEXT), ranges=ListOf(ListOf(NUMBER)), components=INTEGER, rmsecv=NUMBER)
SEARCH = Record(Search, ranking=ListOf(RANKED), tried=INTEGER, nested_rmsecv=NUMBER)
SELECTION = Record(
    Selection, method=TEXT, options=OPTIONS, variables=ARRAY, frequency=ARRAY, runs=INTEGER, rmsecv_of_all=NUMBER
)
PLS = Record(
    PlsRegression,
    name=TEXT,
    unit=TEXT,
    preprocessing=PREPROCESSING,
    centre=ARRAY,
    coefficients=ARRAY,
    intercept=NUMBER,
    components=INTEGER,
    cv=TEXT,
    rmsecv_by_components=ARRAY,
    reference=ARRAY,
    fitted=ARRAY,
    cross_validated=ARRAY,
    space=Record(FactorSpace, rotations=ARRAY, loadings=ARRAY, scores=ARRAY),
    limits=Record(Limits, q=NUMBER, gh=NUMBER, nh=NUMBER),
    half_width=NUMBER,
    outliers=MapOf(TEXT),
    removed=MapOf(TEXT),
    search=Nullable(SEARCH),
    selection=Nullable(SELECTION),
    imported_error=NUMBER,
)

EQUATION = Record(
    LinearEquation,
    name=TEXT,
    unit=TEXT,
    preprocessing=PREPROCESSING,
    coefficients=ARRAY,
    intercept=NUMBER,
    components=Nullable(INTEGER),
    rmsecv=Nullable(NUMBER),
    error=NUMBER,
)

TRAINING = Record(
    Training,
    cross_terms=INTEGER,
    accuracy=NUMBER,
    undecided=NUMBER,
    corrections=INTEGER,
    converged=FLAG,
    pruned_linear=INTEGER,
    pruned_cross=INTEGER,
)
CLASSIFIER = Record(
    Classifier,
    name=TEXT,
    classes=ListOf(TEXT),
    method=TEXT,
    options=OPTIONS,
    preprocessing=PREPROCESSING,
    scaling=TEXT,
    peak_table=FLAG,
    pairs=ARRAY,
    weights=ARRAY,
    intercepts=ARRAY,
    dead_zone=NUMBER,
    envelopes=ListOf(ENVELOPE),
    trainings=ListOf(TRAINING),
    labels=ARRAY,
    cross_validated=ARRAY,
    declined=ARRAY,
    memberships=ListOf(PLS),
)

PREDICTOR = OneOf({PlsRegression.kind: PLS, LinearEquation.kind: EQUATION, Classifier.kind: CLASSIFIER})

# These two decode to the arguments of Model and Transfer, which import this module for their fingerprints.
MODEL = Record(
    dict,
    x=ARRAY,
    x_unit=TEXT,
    y_kind=TEXT,
    predictors=ListOf(PREDICTOR),
    calibration=ARRAY,
    calibration_ids=ListOf(TEXT),
    tolerated_variation=Record(Covariance, rows=ARRAY, floor=ARRAY),
    envelope=Nullable(ENVELOPE),
    probes=PROBES,
    seed=INTEGER,
    group=TEXT,
)
TRANSFER = Record(
    dict,
    method=TEXT,
    options=OPTIONS,
    fitted=MapOf(ARRAY),
    model=TEXT,
    y_kind=TEXT,
    standards=ListOf(TEXT),
    trials=ListOf(Record(Trial, method=TEXT, options=OPTIONS, errors=ARRAY, noise=ARRAY)),
    limits=Record(SlaveLimits, envelope=ENVELOPE, offset=ARRAY, predictors=ListOf(MapOf(NUMBER))),
    probes=PROBES,
    forced=FLAG,
    excluded=MapOf(TEXT),
    properties=ListOf(TEXT),
)
