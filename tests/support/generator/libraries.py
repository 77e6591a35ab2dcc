"""A linear fit and a propensity model, as each library spells them."""

from collections.abc import Sequence
from dataclasses import dataclass

from support.generator.draft import Draft, Part, Term, listed

FORMULA = Part[str]("the formula of a linear fit")
WITH_CONSTANT = Part[str]("the call that adds a constant to a linear fit's matrix")
LEARNER = Part[str]("a linear fit's scikit-learn estimator")
WEIGHTED_CALL = Part[str]("the statsmodels function that is given weights")


@dataclass(frozen=True)
class Fitted:
    """The code that reads a fitted model."""

    name: str
    inputs: str
    """What it predicts from, for every row of the frame."""
    coefficient: str
    """That of its first term."""

    def predictions(self, setting: str = "") -> str:
        """For every row, with a column set as in `treated=1`."""
        return f"{self.name}.predict({self.inputs}{f'.assign({setting})' if setting else ''})"


def formula(target: str, terms: Sequence[Term]) -> str:
    """An additive formula."""
    return f"{target} ~ " + " + ".join(f"C({term.column})" if term.is_categorical else term.column for term in terms)


def matrix(terms: Sequence[Term], frame: str = "df") -> str:
    """The code for the terms' columns, with dummies for categories, which come last."""
    columns = f"{frame}[{listed(terms)}]"
    if categorical := [term for term in terms if term.is_categorical]:
        return f"pd.get_dummies({columns}, columns={listed(categorical)}, drop_first=True, dtype=float)"
    return columns


def linear_fit(
    draft: Draft,
    target: str,
    terms: Sequence[Term],
    *,
    name: str = "model",
    frame: str = "df",
    rows: str | None = None,
    weights: str | None = None,
) -> Fitted:
    """Write a least-squares fit in the draft's library. `rows` is a mask, and `weights` an expression."""
    subset = f"[{rows}]" if rows else ""
    response = f'{frame}.loc[{rows}, "{target}"]' if rows else f'{frame}["{target}"]'
    inputs = "X" if name == "model" else f"X_{name}"
    if draft.library == "scikit_learn":
        weighted = f", sample_weight={weights}" if weights else ""
        draft.write(f"""
            {inputs} = {matrix(terms, frame)}
            {name} = {draft.part(LEARNER, "LinearRegression()")}.fit({inputs}{subset}, {response}{weighted})
        """)
        return Fitted(name, inputs, f"{name}.coef_[0]")

    function = draft.part(WEIGHTED_CALL, "wls") if weights else "ols"
    weighted = f", weights={weights}" if weights else ""
    fit = draft.pick("fit()", "fit()", 'fit(cov_type="HC1")')
    coefficient = f'{name}.params["{terms[0].column}"]'
    if draft.library == "formula":
        text = draft.part(FORMULA, formula(target, terms))
        draft.write(f'{name} = smf.{function}("{text}", data={frame}{subset}{weighted}).{fit}')
        return Fitted(name, frame, coefficient)
    draft.write(f"""
        {inputs} = {draft.part(WITH_CONSTANT, f"sm.add_constant({matrix(terms, frame)})")}
        {name} = sm.{function.upper()}({response}, {inputs}{subset}{weighted}).{fit}
    """)
    return Fitted(name, inputs, coefficient)


def propensity_fit(draft: Draft) -> str:
    """Write a logistic model of the exposure, and return the code for its scores."""
    x, controls = draft.x, draft.controls
    if draft.library == "formula":
        text = formula(x, controls)
        fit = draft.pick(
            f'smf.logit("{text}", data=df).fit(disp=0)',
            f'smf.glm("{text}", data=df, family=sm.families.Binomial()).fit()',
        )
        draft.write(f"ps_model = {fit}")
        return draft.pick("ps_model.predict(df)", "ps_model.predict()")
    if draft.library == "matrix":
        draft.write(f"""
            Z = sm.add_constant({matrix(controls)})
            ps_model = sm.Logit(df["{x}"], Z).fit(disp=0)
        """)
        return "ps_model.predict(Z)"
    learner = draft.pick(
        "LogisticRegression(C=1e6, max_iter=2000)",
        'LogisticRegression(solver="newton-cholesky")',
        "make_pipeline(StandardScaler(), LogisticRegression())",
    )
    draft.write(f"""
        Z = {matrix(controls)}
        ps_model = {learner}.fit(Z, df["{x}"])
    """)
    return "ps_model.predict_proba(Z)[:, 1]"
