"""A table as people save it gives the clean table's estimate, or a message that names the cause."""

import numpy as np
import pandas as pd
import polars
import pytest
import statsmodels.formula.api as smf
from pytest import approx
from support.trial import Trial

import auditor

DAG = (
    "digraph { coupon [role=exposure]; spend [role=outcome]; {income city joined} -> {coupon spend}; coupon -> spend }"
)


@pytest.fixture(scope="module")
def clean():
    random = np.random.default_rng(0)
    df = pd.DataFrame({"coupon": random.integers(0, 2, 80), "income": random.uniform(900, 9000, 80).round(2)})
    df["city"] = random.choice(["Zürich", "Genève", "Bern"], 80)
    df["joined"] = pd.Timestamp("2021-01-01") + pd.to_timedelta(random.integers(0, 700, 80), "D")
    df["spend"] = (df.coupon + df.income / 1000 + random.normal(size=80)).round(2)
    return df


def estimate(data):
    fit = auditor.audit(["income", "city", "joined"], dag=DAG, data=data).models[0].fit
    return fit.n, fit.proposed.estimate


def expected(clean):
    days = (clean.joined - clean.joined.min()).dt.days
    return approx((80, smf.ols("spend ~ coupon + income + city + days", clean.assign(days=days)).fit().params.coupon))


def csv(df, **options):
    return df.to_csv(index=False, **options)


def german(df):
    return df.assign(income=[f"{value:,.2f}".translate(str.maketrans(",.", ".,")) for value in df.income])


SAVED = {
    "plain": lambda df: csv(df).encode(),
    "tabs": lambda df: csv(df, sep="\t").encode(),
    "Excel's Unicode text": lambda df: csv(df, sep="\t", lineterminator="\r\n").encode("utf-16"),
    "German Excel": lambda df: csv(german(df), sep=";", decimal=",", date_format="%d.%m.%Y").encode("cp1252"),
    "thousands and currency": lambda df: csv(df.assign(income=df.income.map("${:,.2f}".format))).encode("utf-8-sig"),
    "title and empty rows": lambda df: ("Customers,,,,\n\n" + csv(df).replace("\n", "\n\n,,,,\n", 4)).encode(),
    "other letter case": lambda df: csv(df.rename(columns=lambda name: f" {name.upper()} ")).encode(),
    "yes and no": lambda df: csv(df.assign(coupon=np.where(df.coupon, np.resize(["Yes", "yes"], 80), "No"))).encode(),
    "a level spelled three ways": lambda df: csv(
        df.assign(
            city=df.city.mask(df.index < 9, df.city.str.upper()).mask(df.index > 70, df.city.str.normalize("NFD"))
        )
    ).encode(),
    "true and false": lambda df: csv(df.assign(coupon=df.coupon == 1)).encode(),
    "American dates": lambda df: csv(df, date_format="%m/%d/%Y").encode(),
    "dates in words": lambda df: csv(df, date_format="%d %b %Y").encode(),
    "a row of totals": lambda df: (csv(df) + "Total,400000,,,500\n").encode(),
}


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_text_files(tmp_path, clean, save):
    (tmp_path / "data.csv").write_bytes(save(clean))
    assert estimate(tmp_path / "data.csv") == expected(clean)


FORMATS = {
    "data.parquet": lambda df, path: df.set_index("city").to_parquet(path),
    "folder": lambda df, path: df.to_parquet(path, partition_cols=["city"]),
    "data.feather": lambda df, path: df.to_feather(path),
    "data.dta": lambda df, path: df.to_stata(path, version=118, value_labels={"coupon": {0: "0", 1: "1"}}),
    "data.xlsx": lambda df, path: df.to_excel(path, index=False, startrow=2, startcol=1),
}


@pytest.mark.parametrize("name", FORMATS)
def test_other_formats(tmp_path, clean, name):
    FORMATS[name](clean, tmp_path / name)
    assert estimate(tmp_path / name) == expected(clean)


def test_frames(clean):
    assert estimate(polars.from_pandas(clean)) == expected(clean)
    assert estimate(clean.convert_dtypes()) == expected(clean)


REFUSED = {
    "a stray word": (
        lambda df: csv(df.assign(income=df.income.astype(str).mask(df.index == 6, "unknown"))),
        "data.csv:8: the cell of income .*\n.*'unknown'",
    ),
    "decimals or thousands": (
        lambda df: csv(df.assign(income="1.945", spend=df.spend.round().astype(int)), sep=";"),
        "thousands",
    ),
    "day or month": (lambda df: csv(df.assign(joined=np.resize(["01/02/2020", "03/04/2020"], 80))), "day or the month"),
    "a ragged row": (lambda df: csv(df) + "1,2,Bern,2021-01-01,3,4\n", "data.csv:82"),
    "a repeated name": (lambda df: csv(df.rename(columns={"joined": "city"})), "two columns named city"),
    "a misspelled column": (lambda df: csv(df.rename(columns={"income": "incom"})), "Did you mean 'incom'"),
    "codes or typos": (lambda df: csv(df.assign(city=np.resize(["AA", "Aa", "aa"], 80))), "only in case"),
    "nothing": (lambda df: "", "empty"),
}


@pytest.mark.parametrize(("save", "cause"), REFUSED.values(), ids=REFUSED)
def test_what_is_ambiguous_or_broken_is_named(tmp_path, clean, save, cause):
    (tmp_path / "data.csv").write_text(save(clean), encoding="utf-8")
    with pytest.raises(auditor.AuditError, match=cause):
        estimate(tmp_path / "data.csv")


@pytest.mark.parametrize("name", ["data.parquet", "data.xlsx", "data.dta"])
def test_a_damaged_file(tmp_path, name):
    (tmp_path / name).write_bytes(b"PAR1 not really")
    with pytest.raises(auditor.AuditError, match="cannot read this table"):
        estimate(tmp_path / name)


def test_small_integers_do_not_overflow(clean):
    df = clean.assign(income=(clean.income // 100).astype("int8"))
    fit = auditor.audit("spend ~ coupon + income + I(income**2)", dag=DAG, data=df).models[0].fit
    wide = smf.ols("spend ~ coupon + income + I(income**2)", df.astype({"income": float})).fit()
    assert fit.proposed.estimate == approx(wide.params.coupon)


def test_the_scripts_own_file_is_parsed_as_the_script_does_even_if_it_is_given(tmp_path):
    trial = Trial(tmp_path)
    trial.table.assign(g=trial.table.g.map(lambda g: ["None", "some", "much"][g % 3])).to_csv(tmp_path / "trial.csv")
    model = trial.model('smf.ols("y ~ x + a + g", df)', data=tmp_path / "trial.csv")
    assert model.fit.as_written.n == pd.read_csv(tmp_path / "trial.csv").g.count() < len(trial.table)
