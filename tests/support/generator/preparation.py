"""Sound steps between loading the table and estimating. Those that are drawn run in the order of this file.

A step finds what it needs before it changes the draft, since one that does not apply is passed over.
"""

import numpy as np
import pandas as pd

from support.generator.draft import Draft, Pieces, Tables, Term, listed, require, variable_of
from support.generator.simulation import KEY

STEPS = Pieces()


def _cutoff(term: Term) -> float:
    """A value that about a seventh of the column lies below."""
    variable = variable_of(term)
    return round(variable.mean - 1.2 * variable.scale, 2)


def _with_gaps(column: "pd.Series[float]") -> "pd.Series[float]":
    return column.mask(np.arange(len(column)) % 50 == 7)


# Files and layout


@STEPS.add
def other_format(draft: Draft) -> None:
    """The main table is not a CSV file."""
    draft.table_format = draft.pick("parquet", "json")


@STEPS.add
def polars(draft: Draft) -> None:
    """polars reads the file, and hands it to pandas."""
    require(draft.table_format != "json")
    draft.reader = "pl.{}.to_pandas()"


@STEPS.add
def database(draft: Draft) -> None:
    """The table comes from SQLite, whole or with a condition on a confounder."""
    if draft.pick(True, False):
        term = draft.confounder("number")
        draft.query += f" WHERE {term.column} > {_cutoff(term)}"
    draft.table_format = "db"


@STEPS.add
def main_function(draft: Draft) -> None:
    """All the code is in `main()`."""
    draft.layout = "main_function"


@STEPS.add
def notebook(draft: Draft) -> None:
    """A notebook that was run from top to bottom."""
    draft.layout = "notebook"


# Getting the columns


@STEPS.add
def rename(draft: Draft) -> None:
    """The file has its own name for a confounder."""
    name = draft.confounder("number", "binary", "words", "identifier").column
    raw = f"q7_{name[:3]}"

    def edit(tables: Tables) -> None:
        tables["people"] = tables["people"].rename(columns={name: raw})

    draft.table_edits.append(edit)
    draft.write(draft.pick(f'df = df.rename(columns={{"{raw}": "{name}"}})', f'df["{name}"] = df["{raw}"]'))


@STEPS.add
def merge_one_to_one(draft: Draft) -> None:
    """A confounder is in a second table, whose rows are in another order."""
    name = draft.confounder("number", "binary", "words", "identifier").column

    def edit(tables: Tables) -> None:
        tables["baseline"] = tables["people"][[KEY, name]].iloc[::-1]
        del tables["people"][name]

    draft.table_edits.append(edit)
    merge = draft.pick(
        f'df.merge(baseline, on="{KEY}")',
        f'pd.merge(df, baseline, on="{KEY}", how="left")',
        f'df.join(baseline.set_index("{KEY}"), on="{KEY}")',
    )
    draft.write(f'baseline = pd.read_csv("baseline.csv")\ndf = {merge}')


@STEPS.add
def lookup(draft: Draft) -> None:
    """The table has codes, and a lookup table or a dictionary has their words."""
    variable = variable_of(draft.confounder("words"))
    name, code = variable.name, f"{variable.name}_code"
    words = dict(enumerate(variable.levels, 1))

    def edit(tables: Tables) -> None:
        tables["codes"] = pd.DataFrame({code: list(words), name: list(words.values())})
        tables["people"][code] = tables["people"].pop(name).map({word: number for number, word in words.items()})

    draft.table_edits.append(edit)
    draft.write(
        draft.pick(
            f'df = df.merge(pd.read_csv("codes.csv"), on="{code}", how="left")',
            f'df["{name}"] = df["{code}"].map({words})',
        )
    )


@STEPS.add
def exposure_in_words(draft: Draft) -> None:
    """Yes and no become 1 and 0."""
    require(draft.is_binary)
    column = f'df["{draft.x}"]'
    draft.edit_column(draft.x, lambda values: values.map({1: "yes", 0: "no"}))
    recoded = draft.pick(f'({column} == "yes").astype(int)', f'{column}.map({{"yes": 1, "no": 0}})')
    draft.write(f"{column} = {recoded}")


@STEPS.add
def fill_gaps(draft: Draft) -> None:
    """One value in fifty of a confounder is missing, and is filled."""
    name = draft.confounder("number").column
    draft.edit_column(name, _with_gaps)
    draft.write(f'df["{name}"] = df["{name}"].fillna(df["{name}"].{draft.pick("median", "mean")}())')


# Rows


@STEPS.add
def drop_own_gaps(draft: Draft) -> None:
    """Rows with a gap in one of the model's own columns are dropped."""
    name = draft.confounder("number").column
    draft.edit_column(name, _with_gaps)
    draft.write(
        draft.pick(
            f"df = df.dropna(subset={listed([draft.y, draft.x, name])})",
            f'df = df[df["{name}"].notna()].reset_index(drop=True)',
        )
    )


@STEPS.add
def drop_duplicates(draft: Draft) -> None:
    """A precaution that drops nothing."""
    draft.write(draft.pick("df = df.drop_duplicates()", f'df = df.drop_duplicates(subset="{KEY}")'))


@STEPS.add
def filter_on_confounder(draft: Draft) -> None:
    """The population is defined by a confounder."""
    term = draft.confounder("number")
    name, cutoff = term.column, _cutoff(term)
    draft.write(
        draft.pick(
            f'df = df[df["{name}"] >= {cutoff}].copy()',
            f'df = df.query("{name} >= {cutoff}")',
            f"df = df.loc[df.{name} >= {cutoff}].reset_index(drop=True)",
        )
    )


@STEPS.add
def sanity_filter(draft: Draft) -> None:
    """A check on the outcome that drops no row."""
    y = f'df["{draft.y}"]'
    draft.write(draft.pick(f"df = df[{y}.between(-500, 500)]", f"df = df[{y}.notna()]", f"assert {y}.notna().all()"))


@STEPS.add
def leave_out_a_level(draft: Draft) -> None:
    """One region or clinic is excluded."""
    term = draft.confounder("words", "identifier")
    name, level = term.column, variable_of(term).levels[-1]
    draft.write(draft.pick(f'df = df[df["{name}"] != {level!r}]', f'df = df[~df["{name}"].isin([{level!r}])]'))


@STEPS.add
def one_level_only(draft: Draft) -> None:
    """The rows share one value of a confounder, which then needs no term."""
    require(len(draft.controls) > 2)
    term = draft.confounder("binary")
    draft.write(f'df = df[df["{term.column}"] == 1].copy()')
    draft.swap(term)


@STEPS.add
def split(draft: Draft) -> None:
    """A random part of the rows is held out."""
    draft.write(
        draft.pick(
            "df, holdout = train_test_split(df, test_size=0.15, random_state=1)",
            "df = df.sample(frac=0.85, random_state=1)",
        )
    )


@STEPS.add
def sort(draft: Draft) -> None:
    """The rows change order before anything is computed from them."""
    draft.write(f'df = df.sort_values("{draft.pick(draft.y, KEY)}", ascending=False).reset_index(drop=True)')


# Transforms


@STEPS.add
def dummies(draft: Draft) -> None:
    """A category becomes columns of the frame."""
    term = draft.confounder("words", "identifier")
    draft.write(f'df = pd.get_dummies(df, columns=["{term.column}"], drop_first=True, dtype=int)')
    draft.swap(term, *(Term(f"{term.column}_{level}", term.variable) for level in variable_of(term).levels[1:]))


@STEPS.add
def scale(draft: Draft) -> None:
    """A confounder is standardised, in place or in a new column."""
    term = draft.confounder("number")
    old, new = f'df["{term.column}"]', draft.pick(term.column, f"{term.column}_z")
    draft.write(
        draft.pick(
            f'df["{new}"] = ({old} - {old}.mean()) / {old}.std()',
            f'df[["{new}"]] = StandardScaler().fit_transform(df[["{term.column}"]])',
        )
    )
    draft.swap(term, Term(new, term.variable))


@STEPS.add
def cap(draft: Draft) -> None:
    """A confounder's extreme hundredths are capped."""
    column = f'df["{draft.confounder("number").column}"]'
    draft.write(f"{column} = {column}.clip({column}.quantile(0.01), {column}.quantile(0.99))")


@STEPS.add
def own_function(draft: Draft) -> None:
    """The script's own function raises a confounder's few lowest values, row by row."""
    term = draft.confounder("number")
    name, variable = term.column, variable_of(term)
    low = round(variable.mean - 2.5 * variable.scale, 2)
    draft.write(f"def floored(value):\n    if value < {low}:\n        return {low}\n    return value")
    draft.write(
        draft.pick(
            f'df["{name}"] = df["{name}"].apply(floored)',
            f'df["{name}"] = df.apply(lambda row: floored(row["{name}"]), axis=1)',
            f'df["{name}"] = [floored(value) for value in df["{name}"]]',
            f'raised = []\nfor value in df["{name}"]:\n    raised.append(floored(value))\ndf["{name}"] = raised',
        )
    )


@STEPS.add
def logarithm(draft: Draft) -> None:
    """A confounder is skewed, and acts through its logarithm."""
    term = draft.confounder("number")
    name, variable = term.column, variable_of(term)
    draft.edit_column(name, lambda values: np.exp(3 + (values - variable.mean) / variable.scale / 2).round(4))
    draft.write(
        draft.pick(f'df["log_{name}"] = np.log(df["{name}"])', f"df = df.assign(log_{name}=lambda d: np.log(d.{name}))")
    )
    draft.swap(term, Term(f"log_{name}", variable))


@STEPS.add
def square(draft: Draft) -> None:
    """A confounder enters with its centred square."""
    term = draft.confounder("number")
    name = term.column
    draft.write(f'df["{name}_sq"] = ((df["{name}"] - df["{name}"].mean()) / df["{name}"].std()) ** 2')
    draft.swap(term, term, Term(f"{name}_sq", term.variable))


@STEPS.add
def cleaning_function(draft: Draft) -> None:
    """A helper centres a confounder."""
    name = draft.confounder("number").column
    draft.write("""
        def centred(data, column):
            data = data.copy()
            data[column] = data[column] - data[column].mean()
            return data
    """)
    draft.write(draft.pick(f'df = centred(df, "{name}")', f'df = df.pipe(centred, "{name}")'))


@STEPS.add
def tidy_words(draft: Draft) -> None:
    """A category's words are recased, or typed."""
    column = f'df["{draft.confounder("words").column}"]'
    draft.write(f"{column} = {column}" + draft.pick(".str.strip().str.title()", '.astype("category")'))


@STEPS.add
def precision_control(draft: Draft) -> None:
    """A cause of the outcome joins the controls."""
    draft.controls.append(Term(draft.name_of("cause")))


@STEPS.add
def unused_column(draft: Draft) -> None:
    """A column is made from the outcome, and enters no fit."""
    draft.write(f'df["is_high"] = df["{draft.y}"] > df["{draft.y}"].median()')


@STEPS.add
def empty_columns(draft: Draft) -> None:
    """Columns are dropped for what they hold."""
    steps = (
        'df.dropna(axis=1, how="all")',
        "df.loc[:, df.nunique() > 1]",
        "df.drop(columns=df.columns[df.isna().all()])",
    )
    draft.write(f'df["notes"] = np.nan\ndf = {draft.pick(*steps)}')


@STEPS.add
def guarded_step(draft: Draft) -> None:
    """A column that no fit uses is made in a step that may fail."""
    name = draft.confounder("number").column
    draft.write(f'try:\n    df["rounded"] = df["{name}"].round()\nexcept TypeError:\n    print("skipped")')


# Looking at the data


@STEPS.add
def prints(draft: Draft) -> None:
    """The frame is inspected."""
    draft.write(
        draft.pick("print(df.shape)\nprint(df.isna().sum())", f'print(df["{draft.y}"].describe())', "df.info()")
    )


@STEPS.add
def plot(draft: Draft) -> None:
    """A histogram of the outcome."""
    draft.write(f"""
        fig, ax = plt.subplots()
        ax.hist(df["{draft.y}"], bins=10)
        ax.set_title("Distribution of {draft.y}")
        plt.close(fig)
    """)


@STEPS.add
def table_one(draft: Draft) -> None:
    """The controls are compared between the arms."""
    numbers = [term.column for term in draft.controls if not term.is_categorical]
    require(draft.is_binary)
    x = draft.x
    draft.write(
        draft.pick(
            f'print(df.groupby("{x}")[{listed(numbers)}].agg(["mean", "std"]))',
            f"""
            for column in {listed(numbers)}:
                test = stats.ttest_ind(df.loc[df["{x}"] == 1, column], df.loc[df["{x}"] == 0, column])
                print(column, round(test.pvalue, 3))
            """,
        )
    )


@STEPS.add
def balance_check(draft: Draft) -> None:
    """A confounder is regressed on the exposure."""
    name = draft.confounder("number", "binary").column
    draft.write(f'print("balance", smf.ols("{name} ~ {draft.x}", data=df).fit().pvalues["{draft.x}"])')
