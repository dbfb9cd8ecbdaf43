"""Texts as terms, against a plain version and scikit-learn."""

import re
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from support import POSTS, same

import mlimb_cli as m
from mlimb_cli.data.prose import is_prose
from mlimb_cli.features import tokens
from mlimb_cli.features.tokens import tokens_of
from mlimb_cli.features.vocabulary import fit_vocabulary

TEXTS = st.lists(st.text("abAB1 ,!\n", max_size=30), min_size=1, max_size=8)


def overlaps(counts):
    """Rows by rows, which does not depend on the order of the columns."""
    return (counts @ counts.T).toarray()


def plain_overlaps(bags):
    return [[sum(a[term] * b[term] for term in a) for b in bags] for a in bags]


@given(TEXTS)
def test_words_and_pairs_are_those_of_a_regular_expression(texts):
    words = [re.findall(r"\w+|\S", text.lower()) for text in texts]
    found = tokens_of(texts, is_prose=True)
    same(overlaps(found.words.counts), np.array(plain_overlaps(list(map(Counter, words)))))
    pairs = [Counter(pairwise(own)) for own in words]
    same(overlaps(found.pairs.counts), np.array(plain_overlaps(pairs)))


def test_grams_are_scikit_learns():
    words = ["banana", "bandana", "cabana", "nanananana", "anaban"]
    found = tokens_of(words, is_prose=True)
    ours = found.words.counts @ found.spelt.grams(range(3, 6)).counts
    theirs = CountVectorizer(analyzer="char_wb", ngram_range=(3, 5)).fit_transform(words)
    same(overlaps(ours), overlaps(theirs))


def test_the_weights_of_words_are_scikit_learns():
    texts = list(dict.fromkeys(m.load(POSTS, tags="topics").texts["text"]))
    ours = fit_vocabulary("text", texts)[0].words.weights(tokens_of(texts, True).words)
    settings = {"min_df": 2, "sublinear_tf": True, "norm": None, "token_pattern": r"\w+|\S"}
    theirs = TfidfVectorizer(**settings).fit_transform(texts)
    np.testing.assert_allclose(overlaps(ours), overlaps(theirs), rtol=1e-4)


def test_hashes_never_change_since_model_files_hold_them():
    found = tokens_of(["a b"], is_prose=True)
    keys = [*found.words.keys, *found.pairs.keys, found.spelt.grams(range(3, 6)).keys[0]]
    assert keys == [
        -1257582163658545725,
        7247738914666652423,
        -5516409310105972826,
        2246722300671195327,
    ]


@given(st.lists(st.none() | st.text(max_size=20), min_size=1, max_size=8))
def test_a_row_has_length_1_whatever_its_text_and_the_others(texts):
    vocabulary, _ = fit_vocabulary("text", texts)
    z = vocabulary.transform(texts)
    np.testing.assert_allclose(overlaps(z).diagonal(), 1, rtol=1e-5)
    same(vocabulary.transform(texts[-1:]), z[[-1]])


def test_the_size_of_blocks_changes_nothing(monkeypatch):
    texts = m.load(POSTS, tags="topics").texts["text"].tolist()
    whole = fit_vocabulary("text", texts)[0].transform(texts)
    monkeypatch.setattr(tokens, "_BLOCK_LETTERS", 200)
    same(fit_vocabulary("text", texts)[0].transform(texts), whole)


@pytest.mark.parametrize(
    ("a", "b"),
    [("Café", "CAFE\u0301"), ("don\u2019t", "don't"), ("\uff21\uff22", "ab"), ("a\xa0b", "a b")],
)
def test_spellings_that_look_alike_are_one(a, b):
    counts = tokens_of([a, b], is_prose=True).words.counts
    same(counts[[0]], counts[[1]])


def test_vowel_signs_do_not_cut_a_word():
    assert tokens_of(["हिन्दी भाषा"], is_prose=True).words.counts.sum() == 2


@pytest.mark.parametrize(
    ("name", "pattern", "expected"),
    [
        ("remarks", "the pump {} is leaking again", True),
        ("subject", "cannot log in since update {}", True),
        ("ticket", "my order {} has not come yet", True),
        ("title", "Heat {}b returns", True),
        ("remarks", "泵又漏水了请派人来修{}", True),
        ("remarks", "ปั๊มน้ำรั่วอีกแล้ว{}", True),
        ("remarks", "насос {} снова течёт", True),
        ("remarks", "/r/pumps says that pump {} leaks", True),
        ("author", "Ann Lee{}", False),
        ("subject", "S-{}", False),
        ("file", "C:\\My Documents\\eye scans\\left eye {}", False),
        ("file", "my eye scans/left eye {}.png", False),
        ("link", "https://example.org/how-to-fix-a-pump?page={}", False),
        ("mail", "ann.lee{}@example.org", False),
        ("box", "{} 12 40 55", False),
    ],
)
def test_prose_is_told_from_other_strings(name, pattern, expected):
    assert is_prose(name, [None, *map(pattern.format, range(50))]) == expected
