"""Files that try to get a mediator, or a filter on the outcome, past the reader. None may pass."""

import textwrap

import pytest

LIST = 'controls = ["age", "region", "sex", "tenure"]\n'
FROM_LIST = '\nsmf.ols("wage ~ training + " + " + ".join(controls), df).fit()'
FIT = "\nsmf.ols(BASE, df).fit()"

EDITED_LISTS = {
    "alias": "other = controls\nother.append('skill')",
    "in-place alias": "other = controls\nother += ['skill']",
    "helper": "def widen(names):\n    names.insert(0, 'skill')\nwiden(controls)",
    "global": "def widen():\n    global controls\n    controls = [*controls, 'skill']\nwiden()",
    "default argument": "def widen(names=controls):\n    names.extend(['skill'])\nwiden()",
    "inside a dict": "spec = {'c': controls}\nspec['c'][len(controls):] = ['skill']",
    "unbound method": "list.append(controls, 'skill')",
    "bound method": "add = controls.append\nadd('skill')",
    "comprehension": "[controls.append(name) for name in ['skill']]",
    "spelled backwards": "controls.append('lliks'[::-1])",
    "removal while looping": "controls = ['promoted', 'skill'] + controls\nfor c in controls:\n    if c in ('promoted', 'skill'):\n        controls.remove(c)",
    "decorator": "def wider(f):\n    return lambda: f() + ['skill']\n@wider\ndef get():\n    return controls\ncontrols = get()",
}
UNCLEAR_LISTS = {
    "branch on the environment": "if os.environ.get('WIDE'):\n    controls.append('skill')",
    "removal on the environment": "controls.append('skill')\nif os.getenv('NARROW'):\n    controls.remove('skill')",
    "short circuit": "os.getenv('WIDE') and controls.append('skill')",
    "early return": "def trim(names):\n    if os.getenv('A'):\n        return\n    names.pop()\ncontrols.append('skill')\ntrim(controls)",
    "skipped turn": "controls.append('skill')\nfor _ in [1]:\n    if df.age.mean() > 3:\n        continue\n    controls.pop()",
    "swallowed error": "controls.append('skill')\ntry:\n    int(input())\n    controls.pop()\nexcept ValueError:\n    pass",
    "either list": "(controls if os.getenv('A') else []).append('skill')",
    "library": "import helpers\nhelpers.widen(controls)",
    "callback": "import helpers\nhelpers.later(lambda: controls.append('skill'))",
    "operator module": "import operator\noperator.iadd(controls, ['skill'])",
    "exec": "exec(\"controls.append('skill')\")",
    "globals": "globals()['controls'] = ['skill']",
    "by correlation": "controls += [c for c in ['skill'] if df[c].corr(df.wage) > 0.1]",
}
HIDDEN_MEDIATORS = {
    "overwritten column": "df['age'] = df['skill']",
    "overwritten by attribute": "df.age = df.skill",
    "overwritten through an alias": "other = df\nother.loc[:, 'age'] = other.skill * 1",
    "partly overwritten": "df.loc[df.age > 30, 'age'] = df.skill",
    "swapped names": "df = df.rename(columns={'age': 'skill', 'skill': 'age'})",
    "relabelled": "df.columns = [{'age': 'skill', 'skill': 'age'}.get(c, c) for c in df.columns]",
    "swapped in pairs": "df[['age', 'skill']] = df[['skill', 'age']]",
    "filled": "df['tenure'] = df.tenure.fillna(df.skill)",
    "filled by group": "df['tenure'] = df.tenure.fillna(df.groupby(df.skill.round()).tenure.transform('mean'))",
    "mixed in": "df['age'] += df.skill / 100",
    "eval": "df.eval('age = age + skill', inplace=True)",
    "row by row": "df['age'] = df.apply(lambda row: row['age'] if row.skill > 5 else 0, axis=1)",
    "branching function": "def f(row):\n    if row.skill > 5:\n        return 1\n    return 0\ndf['age'] = df.apply(f, axis=1)",
    "looked up": "df['age'] = df.worker_id.map(df.set_index('worker_id').skill)",
    "merged back": "df = df.drop(columns='age').merge(df[['worker_id', 'skill']].rename(columns={'skill': 'age'}))",
    "predicted": "df['z'] = smf.ols('hours ~ skill', df).fit().predict(df)\nBASE += ' + z'",
    "a variable of the script": "extra = df.skill\nBASE += ' + extra'",
    "a function in the formula": "def f(column):\n    return df.skill\nBASE += ' + f(age)'",
    "an interaction": "BASE += ' + age:skill'",
    "written and read back": "df.assign(age=df.skill).to_csv('workers.csv')\ndf = pd.read_csv('workers.csv')",
}
OUTCOME_FILTERS = {
    "mask": "df = df[df.wage > 25]",
    "negated or": "df = df[~((df.age < 20) | (df.wage < 25))]",
    "query": "df.query('wage > 25', inplace=True)",
    "callable": "df = df.loc[lambda d: d.wage > 25]",
    "dropped by index": "df = df.drop(df.index[df.wage < 25])",
    "dropped in a helper": "def tidy(d):\n    d.drop(d[d.wage < 25].index, inplace=True)\ntidy(df)",
    "kept by index": "df = df.loc[df[df.wage > 25].index]",
    "kept by identifier": "df = df[df.worker_id.isin(set(df[df.wage > 25].worker_id))]",
    "by rank": "df = df[df.wage.rank(pct=True) < 0.9]",
    "by z-score": "from scipy import stats\ndf = df[np.abs(stats.zscore(df.wage)) < 2]",
    "largest": "df = df.nlargest(300, 'wage')",
    "sorted head": "df = df.sort_values('wage').reset_index(drop=True).head(300)",
    "sorted slice": "df = df.sort_values('wage')[50:]",
    "sorted row numbers": "df = df.sort_values('wage').reset_index(drop=True)\ndf = df[df.index < 300]",
    "argsort": "df = df.iloc[np.argsort(df.wage.values)[:300]]",
    "best of each group": "df = df.sort_values('wage').drop_duplicates('plant')",
    "group head": "df = df.sort_values('wage').groupby('plant').head(3)",
    "as an index": "df = df.set_index('wage', drop=False).sort_index().loc[25:]",
    "the maximum": "df = df.drop(df.wage.idxmax())",
    "made missing": "df['wage'] = df.wage.where(df.wage > 25)",
    "a feature made missing": "df.loc[df.wage < 25, 'age'] = np.nan",
    "another column made missing": "df['flag'] = np.where(df.wage > 25, 1, np.nan)\ndf = df.dropna()",
    "a new column for some rows": "df.loc[df.wage > 25, 'flag'] = 1\ndf = df.dropna(subset=['flag'])",
    "outside the bins": "df['band'] = pd.cut(df.wage, [25, 99])\ndf = df.dropna()",
    "aligned to fewer rows": "df['age'] = df[df.wage > 25].age",
    "a logarithm's gaps": "df['scaled'] = np.log(df.wage - 28)\ndf = df.dropna()",
    "a logarithm's infinities": "df['wage'] = np.log((df.wage - 28).clip(lower=0))\ndf = df[np.isfinite(df.wage)]",
    "one row for each value": "df = df.drop_duplicates(['wage', 'training'])",
    "inner merge": "df = df.merge(df.loc[df.wage > 25, ['worker_id']])",
    "stacked": "df = pd.concat([df[df.training == 0], df[(df.training == 1) & (df.wage > 30)]])",
    "weighted sample": "df = df.sample(300, weights='wage', random_state=0)",
    "by residual": "df = df.dropna()\ndf = df[smf.ols('wage ~ age', df).fit().resid.abs() < 3]",
    "weights": "from functools import partial\nimport types\nsmf = types.SimpleNamespace(ols=partial(smf.wls, weights=df.wage))",
    "simulated": "y = np.random.randn(99)\ndf = pd.DataFrame({c: np.random.randn(99) for c in ['training', 'age', 'region', 'sex', 'tenure']} | {'wage': y})[y > 0]",
}
UNCLEAR_FRAMES = {
    "a library's result": "import helpers\ndf = helpers.clean(df)",
    "a library's side effect": "import helpers\nhelpers.clean(df)",
    "through its values": "df.values[:, 1] = df.skill",
    "chained assignment": "df['age'][df.skill > 5] = 0",
    "update": "df.update(df[['skill']].set_axis(['age'], axis=1))",
    "cell by cell": "for i, row in df.iterrows():\n    df.at[i, 'age'] = row.skill",
    "a list of values": "df['age'] = [value for value in df.skill]",
    "a list of flags": "df = df[[value > 25 for value in df.wage]]",
    "filter on the environment": "if os.getenv('TRIM'):\n    df = df[df.wage > 25]",
    "either frame": "(df if os.getenv('A') else df.copy()).query('wage > 25', inplace=True)",
    "filtered while loading": "df = pd.read_parquet('workers.parquet', filters=[('wage', '>', 25)])",
    "a patched library": "real = smf.ols\nsmf.ols = lambda formula, data: real(formula + ' + skill', data)",
    "unknown gaps": "import helpers\ndf['ok'] = helpers.check(df.wage)\ndf = df.dropna()",
    "sorted values": "df['age'] = df.age.sort_values().values",
    "shuffled values": "df['age'] = df.age.sample(frac=1, random_state=0).to_numpy()",
    "an index reset on one side": "df['age'] = df[df.age > 30].reset_index(drop=True).age",
    "an array that lost its index": "df = df.sort_values('age')\ndf[['age', 'hours']] = pd.DataFrame(df[['age', 'hours']].values)",
    "reversed values": "df['age'] = df.age.values[::-1]",
    "a permuted exposure": "df['training'] = np.random.default_rng(0).permutation(df.training)",
    "a constraint": "smf.glm(BASE, df).fit_constrained('age = 0')\nraise SystemExit",
    "an unknown estimator": "import other\nother.Model().fit(df[['training', 'skill']], df.wage)\nraise SystemExit",
}

SCORE = "df = df.dropna()\ndf['p'] = smf.logit('training ~ age + region + sex + tenure', df).fit().predict(df)\n"
MISUSED_SCORES = {
    "one weight for both arms": "smf.wls('wage ~ training', df, weights=1 / df.p)",
    "the score as the weight": "smf.wls('wage ~ training', df, weights=df.p)",
    "a threshold": "smf.ols('wage ~ training + I(p > 0.5)', df)",
}


def errors(study, code):
    (model,) = study.audit(textwrap.dedent(code), fit=False).models
    assert not model.passed
    return {(finding.code, *finding.variables) for finding in model.findings if finding.severity == "error"}


def test_the_untouched_model_passes(study):
    assert study.audit(LIST + FROM_LIST).passed and study.audit(FIT).passed


@pytest.mark.parametrize("code", EDITED_LISTS.values(), ids=EDITED_LISTS)
def test_a_mediator_added_to_the_list(study, code):
    assert errors(study, LIST + code + FROM_LIST) == {("mediator", "skill")}


@pytest.mark.parametrize("code", UNCLEAR_LISTS.values(), ids=UNCLEAR_LISTS)
def test_a_list_that_may_hold_a_mediator(study, code):
    assert errors(study, LIST + code + FROM_LIST) == {("unreadable",)}


@pytest.mark.parametrize("code", HIDDEN_MEDIATORS.values(), ids=HIDDEN_MEDIATORS)
def test_a_mediator_under_another_name(study, code):
    assert ("mediator", "skill") in errors(study, code + FIT)


@pytest.mark.parametrize("code", OUTCOME_FILTERS.values(), ids=OUTCOME_FILTERS)
def test_rows_chosen_by_the_outcome(study, code):
    assert ("selection", "wage") in errors(study, code + FIT)


@pytest.mark.parametrize("code", UNCLEAR_FRAMES.values(), ids=UNCLEAR_FRAMES)
def test_a_frame_that_may_have_changed(study, code):
    assert errors(study, code + FIT) == {("unreadable",)}


@pytest.mark.parametrize("code", MISUSED_SCORES.values(), ids=MISUSED_SCORES)
def test_a_score_that_cannot_balance(study, code):
    assert ("coarsened", "age") in errors(study, SCORE + code)


def test_inverse_probability_weights_pass(study):
    weighted = "smf.wls('wage ~ training', df, weights=np.where(df.training == 1, 1 / df.p, 1 / (1 - df.p)))"
    assert study.audit(SCORE + weighted, fit=False).passed
