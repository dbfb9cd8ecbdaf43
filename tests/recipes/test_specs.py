"""SPECs and options."""

from hypothesis import given
from hypothesis import strategies as st

from mlimb_cli import MlimbError
from mlimb_cli.recipes.methods import MODELS, OPTIONS, RESAMPLERS
from mlimb_cli.recipes.options import flag
from mlimb_cli.recipes.specs import as_flags, recipe

WORDS = [
    *MODELS,
    *RESAMPLERS,
    *map(flag, OPTIONS),
    *"+:,= ",
    "1",
    "0.5",
    "-1",
    "nan",
    "1e+3",
    "f1",
    "tree",
    "no-",
    "0:1",
]


@given(st.lists(st.sampled_from(WORDS), max_size=9).map("".join) | st.text(max_size=9))
def test_any_spec(text):
    try:
        parsed = recipe(text)
    except MlimbError as error:
        assert error.status == 2
    else:
        assert recipe(str(parsed)).settings() == parsed.settings() and as_flags(parsed)
