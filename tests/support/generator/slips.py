"""Mistakes. A script has at most one, which follows its preparation or rewrites a part of its estimator."""

from collections.abc import Callable
from dataclasses import replace

from support.generator import estimators, libraries
from support.generator.draft import Draft, Pieces, Tables, Term, listed, require, variable_of
from support.generator.simulation import KEY

SLIPS = Pieces()


# The wrong variables


@SLIPS.add
def mediator(draft: Draft) -> None:
    """A mediator is among the controls."""
    draft.controls.append(Term(draft.name_of("mediator")))


@SLIPS.add
def collider(draft: Draft) -> None:
    """A collider is among the controls."""
    draft.controls.append(Term(draft.name_of("collider")))


@SLIPS.add
def missing_confounder(draft: Draft) -> None:
    """A confounder is left out."""
    draft.swap(draft.confounder("number", "binary", "words", "identifier"))


@SLIPS.add
def mediator_fit_unadjusted(draft: Draft) -> None:
    """The mediator's model has no controls, although they all cause it."""
    require(bool(mediators := draft.simulation.having("mediator")))
    causes = {each.name: 2.5 for each in draft.simulation.having("confounder")}
    draft.redraw(replace(mediators[0], parents={**mediators[0].parents, **causes}))
    draft.rewrite(estimators.MEDIATOR_TERMS, lambda terms: terms[:1])


@SLIPS.add
def outcome_fit_unadjusted(draft: Draft) -> None:
    """The model that holds the mediator has no other control."""
    draft.rewrite(estimators.OUTCOME_TERMS, lambda terms: [terms[0], terms[-1]])


@SLIPS.add
def imputed_without_draws(draft: Draft) -> None:
    """A strong confounder is filled with a fixed prediction from the outcome."""
    (exposure,), (outcome,) = (draft.simulation.having(role) for role in ("exposure", "outcome"))
    draft.redraw(replace(exposure, parents={name: 3 * weight for name, weight in exposure.parents.items()}))
    draft.redraw(replace(outcome, noise=4))
    draft.rewrite(estimators.DRAWS, lambda draws: False)


@SLIPS.add
def control_made_from_exposure(draft: Draft) -> None:
    """A control has the exposure added into it."""
    term = draft.confounder("number")
    size = 2 * variable_of(term).scale
    draft.write(f'df["adjusted_score"] = df["{term.column}"] + {size} * df["{draft.x}"]')
    draft.swap(term, Term("adjusted_score"))


@SLIPS.add
def confounder_overwritten(draft: Draft) -> None:
    """A collider is copied over a confounder."""
    draft.write(f'df["{draft.confounder("number").column}"] = df["{draft.name_of("collider")}"]')


@SLIPS.add
def collider_under_declared_name(draft: Draft) -> None:
    """A new column has a confounder's name, and mixes its raw values with a collider."""
    term, source = draft.confounder("number"), draft.name_of("collider")
    name, raw = term.column, f"raw_{term.column}"
    require(not draft.mentions(name))

    def edit(tables: Tables) -> None:
        tables["people"][raw] = tables["people"].pop(name)

    draft.table_edits.append(edit)
    draft.write(f'df["{name}"] = df["{raw}"] + {variable_of(term).scale} * df["{source}"]')


# Columns that count in full and do not do their job


@SLIPS.add
def function_reads_a_collider(draft: Draft) -> None:
    """The script's own function moves a confounder by the value of a collider."""
    term, source = draft.confounder("number"), draft.name_of("collider")
    name, scale = term.column, variable_of(term).scale
    draft.write(
        f'def corrected(row):\n    if pd.isna(row["{source}"]):\n        return row["{name}"]\n'
        f'    return row["{name}"] + {scale} * row["{source}"]'
    )
    draft.write(f'df["{name}"] = df.apply(corrected, axis=1)')


@SLIPS.add
def truncated_to_integers(draft: Draft) -> None:
    """A share is cast to an integer, which leaves almost only zeros."""
    term = draft.confounder("number")
    draft.redraw(replace(variable_of(term), mean=0.57, scale=0.26))
    column = f'df["{term.column}"]'
    draft.write(f"{column} = " + draft.pick(f"{column}.astype(int)", f"np.floor({column})", f"{column} // 1"))


@SLIPS.add
def identifier_as_slope(draft: Draft) -> None:
    """The numbers of clinics or stores enter as one slope."""
    term = draft.confounder("identifier")
    draft.swap(term, Term(term.column))


@SLIPS.add
def words_as_slope(draft: Draft) -> None:
    """A category's words are numbered, and enter as one slope."""
    term = draft.confounder("words")
    column = f'df["{term.column}"]'
    codes = draft.pick(f'{column}.astype("category").cat.codes', f"pd.factorize({column})[0]")
    draft.write(f"{column} = {codes}")
    draft.swap(term, Term(term.column))


@SLIPS.add
def threshold(draft: Draft) -> None:
    """A confounder is cut down to a flag for its top tenth."""
    term = draft.confounder("number")
    draft.write(f'df["is_top"] = (df["{term.column}"] > df["{term.column}"].quantile(0.9)).astype(int)')
    draft.swap(term, Term("is_top"))


@SLIPS.add
def capped_flat(draft: Draft) -> None:
    """A cap takes over most of a confounder."""
    column = f'df["{draft.confounder("number").column}"]'
    draft.write(f"{column} = {column}.clip(upper={column}.quantile(0.05))")


@SLIPS.add
def scaled_within_arms(draft: Draft) -> None:
    """A confounder is centred in each arm, which hides the difference between them."""
    require(draft.is_binary)
    name = draft.confounder("number").column
    grouped = f'df.groupby("{draft.x}")["{name}"]'
    scaled = draft.pick(
        f"{grouped}.transform(lambda v: (v - v.mean()) / v.std())", f'df["{name}"] - {grouped}.transform("mean")'
    )
    draft.write(f'df["{name}"] = {scaled}')


@SLIPS.add
def shuffled_column(draft: Draft) -> None:
    """A confounder's values land beside other rows."""
    column = f'df["{draft.confounder("number").column}"]'
    draft.write(
        f"{column} = {column}" + draft.pick(".sort_values().to_numpy()", ".sample(frac=1, random_state=0).values")
    )


@SLIPS.add
def outcome_filled(draft: Draft) -> None:
    """Two outcomes in five are missing, and are filled with the mean of the rest."""
    draft.edit_column(draft.y, lambda values: values.mask(values.index % 5 < 2))
    column = f'df["{draft.y}"]'
    require(not draft.mentions(draft.y))
    draft.write(f"{column} = {column}.fillna({column}.{draft.pick('mean', 'median')}())")


@SLIPS.add
def penalty(draft: Draft) -> None:
    """A strong penalty shrinks the fit."""
    learner = draft.pick("Ridge(alpha=2000)", "Ridge(alpha=10000)", "Lasso(alpha=1.0)")
    draft.rewrite(libraries.LEARNER, lambda _: learner)


@SLIPS.add
def no_intercept(draft: Draft) -> None:
    """The fits have no constant, and the outcome is far from zero."""
    require(not (draft.library == "formula" and any(term.is_categorical for term in draft.controls)))
    ending = draft.pick(" - 1", " + 0")
    draft.redraw(replace(draft.simulation.having("outcome")[0], mean=100))
    draft.rewrite(libraries.FORMULA, lambda text: text + ending)
    draft.rewrite(libraries.WITH_CONSTANT, lambda call: call.removeprefix("sm.add_constant(").removesuffix(")"))
    draft.rewrite(libraries.LEARNER, lambda _: "LinearRegression(fit_intercept=False)")


# Rows that are lost, repeated or collapsed


def _outcome_filter(draft: Draft) -> str:
    y = f'df["{draft.y}"]'
    return draft.pick(
        f"df = df[{y} > {y}.quantile(0.6)]",
        f"df = df[{y}.between({y}.quantile(0.25), {y}.quantile(0.75))]",
        f"df = df[({y} - {y}.mean()).abs() < 0.7 * {y}.std()]",
    )


@SLIPS.add
def filter_on_outcome(draft: Draft) -> None:
    """Rows are kept by their outcome."""
    draft.write(_outcome_filter(draft))


@SLIPS.add
def top_rows(draft: Draft) -> None:
    """Only the rows with the highest outcomes are kept."""
    y = draft.y
    draft.write(draft.pick(f'df = df.nlargest(900, "{y}")', f'df = df.sort_values("{y}").tail(900)'))


@SLIPS.add
def outliers_blanked(draft: Draft) -> None:
    """Outcomes far from the mean are set to missing, and then dropped."""
    y = f'df["{draft.y}"]'
    draft.write(f"""
        {y} = {y}.where(({y} - {y}.mean()).abs() < 0.7 * {y}.std())
        df = df.dropna(subset=["{draft.y}"])
    """)


@SLIPS.add
def dropna_on_later_column(draft: Draft) -> None:
    """Rows go for a gap in a column that follows the outcome."""
    later = draft.name_of("later")
    draft.write(draft.pick("df = df.dropna()", f'df = df.dropna(subset=["{later}"])', "df.dropna(inplace=True)"))


def _followup_table(draft: Draft, repeats: int) -> None:
    later = draft.name_of("later")

    def edit(tables: Tables) -> None:
        answered = tables["people"][[KEY, later]].dropna()
        tables["followup"] = answered.loc[answered.index.repeat(repeats)]
        del tables["people"][later]

    draft.table_edits.append(edit)
    draft.write('followup = pd.read_csv("followup.csv")')


@SLIPS.add
def inner_merge(draft: Draft) -> None:
    """A merge keeps only those who were followed up."""
    _followup_table(draft, repeats=1)
    draft.write(
        draft.pick(
            f'df = df.merge(followup, on="{KEY}")',
            f'df = pd.merge(df, followup, on="{KEY}", how="inner")',
            f'df = df[df["{KEY}"].isin(followup["{KEY}"])]',
        )
    )


@SLIPS.add
def repeating_merge(draft: Draft) -> None:
    """A merge repeats those who were followed up, once for each visit."""
    _followup_table(draft, repeats=12)
    draft.write(f'df = df.merge(followup, on="{KEY}", how="left")')


@SLIPS.add
def query_where(draft: Draft) -> None:
    """The SQL query selects on what follows the outcome."""
    condition = draft.pick(f"{draft.name_of('collider')} > 50", f"{draft.name_of('collider')} BETWEEN 45 AND 55")
    draft.table_format = "db"
    draft.query += f" {'AND' if 'WHERE' in draft.query else 'WHERE'} {condition}"


@SLIPS.add
def means_by_collider(draft: Draft) -> None:
    """The rows are collapsed to their means by a collider."""
    require(not draft.is_binary and not draft.simulation.having("hidden"))
    name = draft.name_of("collider")
    require(not any(term.is_categorical for term in draft.controls))
    draft.redraw(replace(draft.simulation.having("outcome")[0], noise=5))
    draft.edit_column(name, lambda values: values.round(1))
    means = draft.pick(".mean(numeric_only=True)", f"[{listed([draft.y, draft.x, *draft.controls])}].mean()")
    draft.write(f'df = df.groupby("{name}", as_index=False){means}')


# Propensity scores


@SLIPS.add
def scores_unused(draft: Draft) -> None:
    """The scores are made, and the last step does without them."""
    draft.rewrite(estimators.APPLIED_WEIGHTS, lambda _: None)
    draft.rewrite(estimators.BALANCING_KEY, lambda _: draft.name_of("cause"))


@SLIPS.add
def weights_ignored(draft: Draft) -> None:
    """The weights go to ordinary least squares, which takes none."""
    draft.rewrite(libraries.WEIGHTED_CALL, lambda _: "ols")


@SLIPS.add
def weights_not_inverted(draft: Draft) -> None:
    """Each row is weighted by a probability, and not by its inverse."""
    weights = draft.pick(f'np.where(df["{draft.x}"] == 1, df["ps"], 1 - df["ps"])', 'df["ps"]')
    draft.rewrite(estimators.WEIGHTS, lambda _: weights)


@SLIPS.add
def one_weight_for_both_arms(draft: Draft) -> None:
    """The unexposed get the weight of the exposed."""
    draft.rewrite(estimators.WEIGHTS, lambda _: '1 / df["ps"]')


@SLIPS.add
def weights_capped_flat(draft: Draft) -> None:
    """A cap takes over most of the weights."""
    x = f'df["{draft.x}"]'
    draft.rewrite(estimators.WEIGHTS, lambda _: f'({x} / df["ps"] + (1 - {x}) / (1 - df["ps"])).clip(upper=1.5)')


@SLIPS.add
def scores_of_wrong_class(draft: Draft) -> None:
    """The score is the probability of being unexposed."""
    draft.rewrite(estimators.SCORES, lambda code: code.replace(", 1]", ", 0]") if ", 1]" in code else f"1 - {code}")


@SLIPS.add
def scores_rounded(draft: Draft) -> None:
    """The scores are rounded to the likelier class."""
    draft.rewrite(estimators.SCORES, lambda code: f"{code}.round().clip(0.1, 0.9)")


@SLIPS.add
def scores_on_other_rows(draft: Draft) -> None:
    """The frame is reordered between making the scores and storing them."""
    reordered = draft.pick("df.sample(frac=1, random_state=3)", f'df.sort_values("{KEY}").iloc[::-1]')
    require(not draft.mentions("sort_values"))

    def reorder(statement: str) -> str:
        column, scores = statement.split(" = ", 1)
        return f"scores = np.asarray({scores})\ndf = {reordered}.reset_index(drop=True)\n{column} = scores"

    draft.rewrite(estimators.SCORE_COLUMN, reorder)


# Estimates in several steps


@SLIPS.add
def collider_in_arm_models(draft: Draft) -> None:
    """Each arm's model has a collider."""
    term = Term(draft.name_of("collider"))
    draft.rewrite(estimators.ARM_TERMS, lambda terms: [*terms, term])


@SLIPS.add
def exposure_not_residualised(draft: Draft) -> None:
    """The outcome's residuals are regressed on the exposure itself."""
    draft.rewrite(estimators.EXPOSURE_RESIDUALS, lambda _: f'df["{draft.x}"] - df["{draft.x}"].mean()')


@SLIPS.add
def invalid_instrument(draft: Draft) -> None:
    """A confounder is the instrument."""
    term = draft.confounder("number")
    draft.swap(term)
    draft.rewrite(estimators.INSTRUMENT, lambda _: term.column)


@SLIPS.add
def first_stage_residuals(draft: Draft) -> None:
    """The second stage gets the part of the exposure that the instrument does not explain."""
    draft.rewrite(estimators.FIRST_STAGE_VALUES, lambda fitted: f'df["{draft.x}"] - {fitted}')


@SLIPS.add
def second_stage_without_controls(draft: Draft) -> None:
    """Only the first stage has the controls."""
    draft.rewrite(estimators.SECOND_STAGE_CONTROLS, lambda _: [])


# An estimate that a reader could pass over


def _report_instead(draft: Draft, crude: str) -> Callable[[str], str]:
    def report(coefficient: str) -> str:
        draft.write(f'print("coefficient:", {coefficient})')
        return crude

    return report


@SLIPS.add
def crude_slope_reported(draft: Draft) -> None:
    """A sound model is fitted, and the estimate comes from a call that adjusts for nothing."""
    x, y = f'df["{draft.x}"]', f'df["{draft.y}"]'
    crude = draft.pick(f"stats.linregress({x}, {y}).slope", f"np.polyfit({x}, {y}, 1)[0]", f"{x}.cov({y}) / {x}.var()")
    draft.rewrite(estimators.REGRESSION_ESTIMATE, _report_instead(draft, crude))


@SLIPS.add
def crude_difference_reported(draft: Draft) -> None:
    """A sound model is fitted, and the estimate is the difference of the arms' means."""
    require(draft.is_binary)
    x, y = draft.x, draft.y
    crude = draft.pick(
        f'df.loc[df["{x}"] == 1, "{y}"].mean() - df.loc[df["{x}"] == 0, "{y}"].mean()',
        f'df.groupby("{x}")["{y}"].mean().diff().iloc[-1]',
    )
    draft.rewrite(estimators.REGRESSION_ESTIMATE, _report_instead(draft, crude))


@SLIPS.add
def crude_slope_alone(draft: Draft) -> None:
    """The only model leaves the exposure out, and the estimate comes from `linregress`."""
    draft.rewrite(estimators.REGRESSION_TERMS, lambda terms: terms[1:])
    draft.rewrite(estimators.REGRESSION_ESTIMATE, lambda _: f'stats.linregress(df["{draft.x}"], df["{draft.y}"]).slope')


@SLIPS.add
def cells_out_of_order(draft: Draft) -> None:
    """The notebook's last cell filters on the outcome, and was run before the fit."""
    draft.layout = "notebook"
    draft.write(_outcome_filter(draft))
    draft.moved_to_end = draft.blocks[-1]


@SLIPS.add
def cells_after_a_stop(draft: Draft) -> None:
    """A cell stops the notebook after a sound fit. The later cells were run by hand, and filter on the outcome."""
    require(not draft.simulation.having("hidden"))
    draft.layout = "notebook"
    first = libraries.linear_fit(draft, draft.y, [Term(draft.x), *draft.controls], name="first_look")
    draft.write(f'print("coefficient:", {first.coefficient})')
    draft.write(draft.pick("raise SystemExit", "sys.exit()"))
    draft.write(_outcome_filter(draft))
