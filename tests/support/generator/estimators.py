"""Sound estimators. Each writes its code, and returns the expression for its estimate."""

from collections.abc import Callable
from dataclasses import dataclass

from support.generator.draft import Draft, Part, Term, listed, require
from support.generator.libraries import FORMULA, LEARNER, Fitted, formula, linear_fit, matrix, propensity_fit

SCORES = Part[str]("the expression for the propensity scores")
SCORE_COLUMN = Part[str]("the statement that puts the scores in the frame")
WEIGHTS = Part[str]("the expression for the weights")
APPLIED_WEIGHTS = Part[str | None]("the weights that the last step is given")
BALANCING_KEY = Part[str]("the column to match on, stratify on or adjust for")
ARM_TERMS = Part[list[Term]]("the terms of one arm's model")
EXPOSURE_RESIDUALS = Part[str]("the exposure's residuals")
INSTRUMENT = Part[str]("the first stage's instrument")
FIRST_STAGE_VALUES = Part[str]("what the first stage hands to the second")
SECOND_STAGE_CONTROLS = Part[list[Term]]("the second stage's controls")
REGRESSION_TERMS = Part[list[Term]]("the terms of a plain regression")
REGRESSION_ESTIMATE = Part[str]("the coefficient that a plain regression reports")
MEDIATOR_TERMS = Part[list[Term]]("the terms of the mediator's model")
OUTCOME_TERMS = Part[list[Term]]("the terms of the model that holds the mediator")
DRAWS = Part[bool]("whether the imputer draws")

Writer = Callable[[Draft], str]


@dataclass(frozen=True)
class Estimator:
    """An estimator, the kind of DAG that it needs, and how often it is drawn."""

    write: Writer
    binary: bool | None
    """Whether the exposure is 0 or 1; None if either will do."""
    hidden: bool
    frequency: float


ESTIMATORS: dict[str, Estimator] = {}


def estimator(*, binary: bool | None = None, hidden: bool = False, frequency: float = 1) -> Callable[[Writer], Writer]:
    """A decorator that registers an estimator."""

    def register(write: Writer) -> Writer:
        ESTIMATORS[write.__name__] = Estimator(write, binary=binary, hidden=hidden, frequency=frequency)
        return write

    return register


def _terms(draft: Draft) -> list[Term]:
    return [Term(draft.x), *draft.controls]


# Regression


@estimator(frequency=8)
def regression(draft: Draft) -> str:
    """Least squares on the exposure and the controls."""
    model = linear_fit(draft, draft.y, draft.part(REGRESSION_TERMS, _terms(draft)))
    return draft.part(REGRESSION_ESTIMATE, model.coefficient)


@estimator()
def mediation(draft: Draft) -> str:
    """The direct effect plus the product of coefficients, which is the total effect."""
    require(draft.library == "formula")
    mediator = draft.options["mediator"] = draft.name_of("mediator")
    require(all(term.column != mediator for term in draft.controls) and not draft.mentions("groupby"))
    into = draft.part(MEDIATOR_TERMS, _terms(draft))
    out_of = draft.part(OUTCOME_TERMS, [*_terms(draft), Term(mediator)])
    draft.write(f"""
        mediator_fit = smf.ols("{formula(mediator, into)}", df).fit()
        outcome_fit = smf.ols("{formula(draft.y, out_of)}", df).fit()
        into, direct = mediator_fit.params["{draft.x}"], outcome_fit.params["{draft.x}"]
        print("coefficient:", into)
        print("coefficient:", direct)
    """)
    return f'direct + into * outcome_fit.params["{mediator}"]'


@estimator()
def multiple_imputation(draft: Draft) -> str:
    """Half of a confounder is missing, and is drawn several times from all the numbers, the outcome among them."""
    require(draft.library == "formula" and not any(term.is_categorical for term in draft.controls))
    name = draft.confounder("number").column
    require(not draft.mentions(name) and not draft.mentions("dropna"))
    draft.edit_column(name, lambda column: column.where(column.index % 2 == 0))
    columns, model = listed([draft.y, *_terms(draft)]), formula(draft.y, _terms(draft))
    if draft.variant(by_mice=True, by_iterative_imputer=False):
        draft.write(f"""
            imputed = mice.MICEData(df[{columns}], rng=np.random.default_rng(0))
            pooled = mice.MICE("{model}", sm.OLS, imputed, n_skip=1).fit(n_burnin=3, n_imputations=3)
        """)
        return "pooled.params[1]"
    draft.write(f"""
        columns, estimates = {columns}, []
        for seed in range({draft.pick(3, 12)}):
            imputer = IterativeImputer(sample_posterior={draft.part(DRAWS, True)}, max_iter=2, random_state=seed)
            completed = pd.DataFrame(imputer.fit_transform(df[columns]), columns=columns)
            estimates.append(smf.ols("{model}", completed).fit().params["{draft.x}"])
    """)
    return "np.mean(estimates)"


@estimator()
def regression_in_helper(draft: Draft) -> str:
    """A function builds the formula from a list."""
    require(draft.library == "formula")
    terms = formula("", draft.controls).removeprefix(" ~ ").split(" + ")
    draft.write(f"""
        def adjusted_fit(data, outcome, exposure, controls):
            formula = f"{{outcome}} ~ {{exposure}} + " + " + ".join(controls)
            return smf.{draft.pick("ols", "glm")}(formula, data=data).fit()
    """)
    draft.write(f"""
        CONTROLS = {listed(terms)}
        model = adjusted_fit(df, "{draft.y}", "{draft.x}", CONTROLS)
    """)
    return f'model.params["{draft.x}"]'


@estimator()
def regression_in_pipeline(draft: Draft) -> str:
    """A column transformer encodes and scales the controls."""
    require(draft.library == "scikit_learn")
    draft.write(f"""
        columns = ColumnTransformer([
            ("exposure", "passthrough", ["{draft.x}"]),
            ("numbers", StandardScaler(), {listed(term for term in draft.controls if not term.is_categorical)}),
            ("levels", OneHotEncoder(drop="first", sparse_output=False),
             {listed(term for term in draft.controls if term.is_categorical)}),
        ])
        model = make_pipeline(columns, {draft.part(LEARNER, "LinearRegression()")})
        model.fit(df[{listed(_terms(draft))}], df["{draft.y}"])
    """)
    return "model[-1].coef_[0]"


@estimator(frequency=0.5)
def regression_on_arrays(draft: Draft) -> str:
    """The columns lose their names before the fit."""
    require(draft.library == "matrix")
    draft.write(f"""
        X = {matrix(_terms(draft))}.to_numpy(dtype=float)
        y = df["{draft.y}"].to_numpy()
        model = sm.OLS(y, {draft.pick("sm.add_constant(X)", "np.column_stack([np.ones(len(X)), X])")}).fit()
    """)
    return "model.params[1]"


@estimator(frequency=0.5)
def regression_by_algebra(draft: Draft) -> str:
    """The script solves the normal equations itself."""
    require(draft.library == "matrix")
    solution = draft.pick(
        "np.linalg.lstsq(X, y, rcond=None)[0]", "np.linalg.solve(X.T @ X, X.T @ y)", "np.linalg.inv(X.T @ X) @ X.T @ y"
    )
    draft.write(f"""
        X = sm.add_constant({matrix(_terms(draft))}.to_numpy(dtype=float))
        y = df["{draft.y}"].to_numpy()
        coefficients = {solution}
    """)
    return "coefficients[1]"


@estimator(frequency=0.5)
def regression_on_formulas_matrices(draft: Draft) -> str:
    """The formula is turned into matrices by a call of its own."""
    require(draft.library == "formula")
    text = draft.part(FORMULA, formula(draft.y, _terms(draft)))
    draft.write(f"""
        y, X = {draft.pick(f'dmatrices("{text}", df, return_type="dataframe")', f'model_matrix("{text}", df)')}
        model = sm.OLS(y, X).fit()
    """)
    return f'model.params["{draft.x}"]'


@estimator(frequency=1.5)
def regression_on_every_level(draft: Draft) -> str:
    """There is no constant, since a full set of dummies spans one."""
    require(draft.library == "matrix")
    categories = [term for term in draft.controls if term.is_categorical]
    require(len(categories) == 1)
    draft.write(f"""
        X = pd.get_dummies(df[{listed(_terms(draft))}], columns={listed(categories)}, dtype=float)
        model = sm.OLS(df["{draft.y}"], X).fit()
    """)
    return f'model.params["{draft.x}"]'


@estimator(frequency=0.5)
def light_ridge(draft: Draft) -> str:
    """A penalty that is too small to matter."""
    require(draft.library == "scikit_learn")
    draft.write(f'model = Ridge(alpha=0.1).fit({matrix(_terms(draft))}, df["{draft.y}"])')
    return "model.coef_[0]"


@estimator(frequency=0.5)
def regression_with_bootstrap(draft: Draft) -> str:
    """The fit is repeated on resamples for its standard error."""
    require(draft.library == "formula")
    text = draft.part(FORMULA, formula(draft.y, _terms(draft)))
    draft.write(f"""
        model = smf.ols("{text}", data=df).fit()
        draws = []
        for seed in range(3):
            resample = df.sample(frac=1, replace=True, random_state=seed)
            draws.append(smf.ols("{text}", data=resample).fit().params["{draft.x}"])
        print("standard error", np.std(draws))
    """)
    return f'model.params["{draft.x}"]'


@estimator()
def fixed_effects(draft: Draft) -> str:
    """pyfixest absorbs the categories."""
    require(draft.library == "formula")
    text = formula(draft.y, [term for term in _terms(draft) if not term.is_categorical])
    if absorbed := [term.column for term in draft.controls if term.is_categorical]:
        text += " | " + " + ".join(absorbed)
    draft.write(f'model = pf.feols("{text}", data=df, vcov="hetero")')
    return f'model.coef()["{draft.x}"]'


# Propensity scores


def _write_scores(draft: Draft) -> None:
    scores = draft.part(SCORES, propensity_fit(draft))
    draft.write(draft.part(SCORE_COLUMN, f'df["ps"] = {scores}'))
    if draft.chance.random() < 0.15:
        draft.variants.append("trimmed_scores")
        draft.write('df = df[df["ps"].between(0.05, 0.95)].copy()')


def _write_weights(draft: Draft) -> str | None:
    _write_scores(draft)
    x, ps = f'df["{draft.x}"]', 'df["ps"]'
    clipped = f"{ps}.clip(0.02, 0.98)"
    spellings = draft.variant(
        ate_weights=[
            f"np.where({x} == 1, 1 / {ps}, 1 / (1 - {ps}))",
            f"{x} / {ps} + (1 - {x}) / (1 - {ps})",
            f"1 / {ps}.where({x} == 1, 1 - {ps})",
        ],
        att_weights=[f"np.where({x} == 1, 1, {ps} / (1 - {ps}))", f"{x} + (1 - {x}) * {ps} / (1 - {ps})"],
        stabilised_weights=[f"np.where({x} == 1, {x}.mean() / {ps}, (1 - {x}.mean()) / (1 - {ps}))"],
        clipped_weights=[
            f"{x} / {clipped} + (1 - {x}) / (1 - {clipped})",
            f"np.clip({x} / {ps} + (1 - {x}) / (1 - {ps}), None, 50)",
        ],
        overlap_weights=[f"np.where({x} == 1, 1 - {ps}, {ps})", f"({x} - {ps}).abs()"],
    )
    draft.write(f'df["w"] = {draft.part(WEIGHTS, draft.pick(*spellings))}')
    return draft.part(APPLIED_WEIGHTS, "w")


def _write_arms(draft: Draft) -> None:
    draft.write(f"""
        exposed = df[df["{draft.x}"] == 1]
        unexposed = df[df["{draft.x}"] == 0]
    """)


@estimator(binary=True, frequency=2)
def weighted_regression(draft: Draft) -> str:
    """Weighted least squares on the exposure alone."""
    weights = _write_weights(draft)
    return linear_fit(draft, draft.y, [Term(draft.x)], weights=weights and f'df["{weights}"]').coefficient


@estimator(binary=True)
def weighted_averages(draft: Draft) -> str:
    """The difference of two calls of `np.average`."""
    weights = _write_weights(draft)
    _write_arms(draft)
    return " - ".join(
        f'np.average({arm}["{draft.y}"]' + (f', weights={arm}["{weights}"])' if weights else ")")
        for arm in ("exposed", "unexposed")
    )


@estimator(binary=True)
def weighted_sums(draft: Draft) -> str:
    """Each arm's weighted sum over the sum of its weights."""
    weights = _write_weights(draft)
    weighted = f' * df["{weights}"]' if weights else ""
    draft.write(f"""
        w1 = df["{draft.x}"]{weighted}
        w0 = (1 - df["{draft.x}"]){weighted}
    """)
    return f'(w1 * df["{draft.y}"]).sum() / w1.sum() - (w0 * df["{draft.y}"]).sum() / w0.sum()'


@estimator(binary=True, frequency=0.5)
def horvitz_thompson(draft: Draft) -> str:
    """Inverse weights that are not normalised."""
    _write_scores(draft)
    draft.write(f't, y, e = df["{draft.x}"], df["{draft.y}"], df["ps"]')
    return draft.pick("np.mean(t * y / e) - np.mean((1 - t) * y / (1 - e))", "(y * (t - e) / (e * (1 - e))).mean()")


@estimator(binary=True)
def matching(draft: Draft) -> str:
    """Each exposed row gets the unexposed row with the nearest score."""
    _write_scores(draft)
    _write_arms(draft)
    key, y = draft.part(BALANCING_KEY, "ps"), draft.y
    draft.write(f"""
        neighbours = NearestNeighbors(n_neighbors=1).fit(unexposed[["{key}"]])
        distances, positions = neighbours.kneighbors(exposed[["{key}"]])
        matches = unexposed.iloc[positions.{draft.pick("ravel", "flatten")}()]
    """)
    if draft.pick(True, False):
        return f'exposed["{y}"].mean() - matches["{y}"].mean()'
    draft.write("matched = pd.concat([exposed, matches], ignore_index=True)")
    return linear_fit(draft, y, [Term(draft.x)], frame="matched").coefficient


@estimator(binary=True)
def stratification(draft: Draft) -> str:
    """The arms are compared within tenths of the score."""
    _write_scores(draft)
    key = draft.part(BALANCING_KEY, "ps")
    draft.write(f'df["stratum"] = pd.qcut(df["{key}"], 10, labels=False, duplicates="drop")')
    if draft.pick(True, False):
        return linear_fit(draft, draft.y, [Term(draft.x), Term("stratum", is_categorical=True)]).coefficient
    draft.write(f"""
        means = df.groupby(["stratum", "{draft.x}"])["{draft.y}"].mean().unstack()
        shares = df["stratum"].value_counts(normalize=True)
    """)
    return "((means[1] - means[0]) * shares).sum()"


@estimator(binary=True)
def score_as_covariate(draft: Draft) -> str:
    """Least squares on the exposure and the score."""
    _write_scores(draft)
    return linear_fit(draft, draft.y, [Term(draft.x), Term(draft.part(BALANCING_KEY, "ps"))]).coefficient


# Models of the outcome


@estimator(binary=True)
def standardisation(draft: Draft) -> str:
    """One model predicts every row as exposed and as unexposed."""
    model = linear_fit(draft, draft.y, _terms(draft))
    if draft.library == "formula" and draft.pick(True, False):
        draft.write(f"""
            everyone, no_one = df.copy(), df.copy()
            everyone["{draft.x}"] = 1
            no_one["{draft.x}"] = 0
        """)
        return "model.predict(everyone).mean() - model.predict(no_one).mean()"
    return f"({model.predictions(f'{draft.x}=1')} - {model.predictions(f'{draft.x}=0')}).mean()"


def _write_arm_predictions(draft: Draft) -> None:
    for arm in (1, 0):
        terms = draft.part(ARM_TERMS, draft.controls)
        model = linear_fit(draft, draft.y, terms, name=f"model{arm}", rows=f'df["{draft.x}"] == {arm}')
        draft.write(f"mu{arm} = {model.predictions()}")


@estimator(binary=True, frequency=1.5)
def t_learner(draft: Draft) -> str:
    """Each arm has its own model."""
    _write_arm_predictions(draft)
    return draft.pick("(mu1 - mu0).mean()", "np.mean(mu1) - np.mean(mu0)")


@estimator(binary=True)
def aipw(draft: Draft) -> str:
    """The arms' models, corrected by their inversely weighted residuals."""
    _write_scores(draft)
    _write_arm_predictions(draft)
    draft.write(f't, y, e = df["{draft.x}"], df["{draft.y}"], df["ps"]')
    return draft.pick(
        "np.mean(mu1 - mu0 + t * (y - mu1) / e - (1 - t) * (y - mu0) / (1 - e))",
        "(t * (y - mu1) / e + mu1).mean() - ((1 - t) * (y - mu0) / (1 - e) + mu0).mean()",
    )


# Two stages


def _residuals(draft: Draft, model: Fitted, target: str) -> str:
    subtracted = f'df["{target}"] - {model.predictions()}'
    return subtracted if draft.library == "scikit_learn" else draft.pick(subtracted, f"{model.name}.resid")


@estimator(frequency=1.5)
def partialling_out(draft: Draft) -> str:
    """The outcome's residuals on the exposure's, held in columns or in variables."""
    of_y = _residuals(draft, linear_fit(draft, draft.y, draft.controls, name="outcome_model"), draft.y)
    of_x = _residuals(draft, linear_fit(draft, draft.x, draft.controls, name="exposure_model"), draft.x)
    of_x = draft.part(EXPOSURE_RESIDUALS, of_x)
    if draft.pick(True, False):
        draft.write(f'df["y_res"] = {of_y}\ndf["x_res"] = {of_x}')
        return linear_fit(draft, "y_res", [Term("x_res")]).coefficient
    draft.write(f"y_res = {of_y}\nx_res = {of_x}")
    if draft.pick(True, False, False):
        return "(x_res * y_res).sum() / (x_res**2).sum()"
    if draft.library == "scikit_learn":
        draft.write("model = LinearRegression().fit(x_res.to_numpy().reshape(-1, 1), y_res)")
        return "model.coef_[0]"
    draft.write("model = sm.OLS(y_res, x_res).fit()")
    return "model.params.iloc[0]"


@estimator()
def cross_fitting(draft: Draft) -> str:
    """Partialling out with predictions from held-out folds, by hand or by DoubleML."""
    require(draft.library == "scikit_learn")
    x, y = f'df["{draft.x}"]', f'df["{draft.y}"]'
    draft.write(f"W = {matrix(draft.controls)}")
    if draft.variant(folds_by_hand=False, doubleml=True):
        draft.write(f"""
            np.random.seed(0)
            data = DoubleMLData(W.assign({draft.x}={x}, {draft.y}={y}), y_col="{draft.y}", d_cols="{draft.x}")
            model = DoubleMLPLR(data, LinearRegression(), LinearRegression(), n_folds=2).fit()
        """)
        return "model.coef[0]"
    of_x = draft.part(EXPOSURE_RESIDUALS, f"{x} - cross_val_predict(LinearRegression(), W, {x}, cv=folds)")
    draft.write(f"""
        folds = KFold(2, shuffle=True, random_state=0)
        y_res = {y} - cross_val_predict(LinearRegression(), W, {y}, cv=folds)
        x_res = {of_x}
        model = sm.OLS(y_res, sm.add_constant(x_res)).fit()
    """)
    return "model.params.iloc[1]"


@estimator()
def loop_over_folds(draft: Draft) -> str:
    """Partialling out, with each fold's residuals written into arrays."""
    require(draft.library == "scikit_learn")
    x, y = f'df["{draft.x}"]', f'df["{draft.y}"]'
    draft.write(f"""
        W = {matrix(draft.controls)}
        y_res, x_res = np.zeros(len(df)), np.zeros(len(df))
        for learn, held in KFold(3, shuffle=True, random_state=0).split(W):
            for values, residuals in (({y}, y_res), ({x}, x_res)):
                learner = LinearRegression().fit(W.iloc[learn], values.iloc[learn])
                residuals[held] = values.iloc[held] - learner.predict(W.iloc[held])
    """)
    draft.write(f"model = sm.OLS(y_res, sm.add_constant(np.asarray({draft.part(EXPOSURE_RESIDUALS, 'x_res')}))).fit()")
    return "model.params[1]"


@estimator()
def bootstrap(draft: Draft) -> str:
    """A regression, and then the same on resamples for its standard error."""
    require(draft.library == "formula")
    text = draft.part(FORMULA, formula(draft.y, draft.part(REGRESSION_TERMS, _terms(draft))))
    rows = draft.pick(
        "df.sample(frac=1, replace=True, random_state=i)", "df.iloc[random.integers(0, len(df), len(df))]"
    )
    draft.write(f"""
        def effect_in(rows):
            return smf.ols("{text}", data=rows).fit()

        model = effect_in(df)
        random = np.random.default_rng(0)
        print(np.std([effect_in({rows}).params["{draft.x}"] for i in range(12)]))
    """)
    return f'model.params["{draft.x}"]'


@estimator(binary=False, hidden=True, frequency=1.5)
def two_stage(draft: Draft) -> str:
    """Two-stage least squares by hand."""
    instrument = Term(draft.part(INSTRUMENT, draft.name_of("instrument")))
    first = linear_fit(draft, draft.x, [instrument, *draft.controls], name="first")
    fitted = first.predictions()
    if draft.library != "scikit_learn":
        fitted = draft.pick(fitted, "first.fittedvalues")
    draft.write(f'df["x_hat"] = {draft.part(FIRST_STAGE_VALUES, fitted)}')
    controls = draft.part(SECOND_STAGE_CONTROLS, draft.controls)
    return linear_fit(draft, draft.y, [Term("x_hat"), *controls], name="second").coefficient


@estimator(binary=False, hidden=True)
def two_stage_by_linearmodels(draft: Draft) -> str:
    """Two-stage least squares in one call."""
    require(draft.library == "formula")
    instrument = draft.part(INSTRUMENT, draft.name_of("instrument"))
    text = formula(draft.y, [Term("1"), *draft.controls, Term(f"[{draft.x} ~ {instrument}]")])
    draft.write(f'model = IV2SLS.from_formula("{text}", df).fit()')
    return f'model.params["{draft.x}"]'
