"""Random nodes of operators on strings and tokens."""

import itertools
import math

import numpy as np

from judges.generators.cases import Case, broadcastable, integer, pick, some_shape


def texts(rng, shape, letters, longest=6):
    words = ["".join(rng.choice(list(letters), integer(rng, 0, longest))) for _ in range(math.prod(shape))]
    return np.array(words, object).reshape(shape)


def string_concat(rng):
    shape = some_shape(rng, max_rank=3)
    return Case("StringConcat", 20, [texts(rng, broadcastable(rng, shape), "aß ") for _ in range(2)])


def string_split(rng):
    attributes = {"delimiter": pick(rng, None, "", " ", ",", "a,"), "maxsplit": pick(rng, None, 0, 1, 2)}
    return Case(
        "StringSplit", 20, [texts(rng, some_shape(rng, max_rank=2), "aé, ", 8)], attributes, outputs=2
    )


def string_normalizer(rng):
    attributes = {
        "case_change_action": pick(rng, None, "LOWER", "UPPER"),
        "is_case_sensitive": pick(rng, None, 1),
        "stopwords": pick(rng, None, ["a", "É", "ß", "aA"]),
        "locale": "C.UTF-8",
    }
    shape = [*pick(rng, [], [1]), integer(rng, 1, 6)]
    return Case("StringNormalizer", 10, [texts(rng, shape, "aAéÉß", 2)], attributes)


def regex_full_match(rng):
    pattern = pick(rng, "a*", ".b?", r"\pL+", "(?i)A|é.", "[^b]{2,}")
    return Case("RegexFullMatch", 20, [texts(rng, some_shape(rng), "abé1", 3)], {"pattern": pattern})


def tf_idf_vectorizer(rng):
    tokens = pick(rng, np.int32([3, 5, 7]), np.int64([3, 5, 7]), np.array(["a", "b", ""], object))
    pool, starts, count = [], [], 0
    for length in (1, 2, 3):
        starts.append(len(pool))
        for ngram in itertools.product(tokens.tolist(), repeat=length):
            if rng.random() < 0.6:
                pool += ngram
                count += 1
    shortest = integer(rng, 1, 3)
    attributes = {
        "mode": pick(rng, "TF", "IDF", "TFIDF"),
        "min_gram_length": shortest,
        "max_gram_length": integer(rng, shortest, 3),
        "max_skip_count": integer(rng, 0, 3),
        "ngram_counts": starts,
        "ngram_indexes": rng.permutation(count).tolist(),
        "pool_strings" if tokens.dtype == object else "pool_int64s": pool,
        "weights": pick(rng, None, rng.random(count).tolist()),
    }
    return Case(
        "TfIdfVectorizer", 9, [rng.choice(tokens, [*pick(rng, [], [2]), integer(rng, 0, 9)])], attributes
    )
