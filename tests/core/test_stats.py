"""The statistics that no other test sets against SciPy. Its figures are from version 1.17.1."""

import pytest

from harness.core.stats import allowing_for, area_under_curve, chi_square_p_value, deviance


@pytest.mark.parametrize(
    ("before", "after", "statistic", "p_value"),
    [  # chi2_contingency(table, lambda_="log-likelihood"), of hits and totals
        ((10, 100), (20, 100), 3.218725902423456, 0.07280027376192674),
        ((1, 300), (9, 200), 8.82788257338227, 0.0029666240658468915),
        ((450, 1000), (500, 1000), 4.815987611123603, 0.02819690936420116),
        ((0, 50), (5, 50), 3.8491129239399577, 0.04977230824499635),
    ],
)
def test_the_likelihood_ratio_test(before, after, statistic, p_value):
    share = (before[0] + after[0]) / (before[1] + after[1])
    score = sum(deviance(hits, total, total * share) for hits, total in (before, after))
    assert (score, chi_square_p_value(score)) == pytest.approx((statistic, p_value))


@pytest.mark.parametrize(
    ("score", "dispersion", "freedom", "p_value"),
    [  # f.sf(score / dispersion, 1, freedom)
        (12, 3, 14, 0.06528795288911193),
        (30, 3, 42, 0.0029055221083085572),
        (40, 2.5, 10, 0.0025183326247366945),
        (8, 2, 42, 0.05199444858448413),
    ],
)
def test_restless_counts_make_it_a_t_test(score, dispersion, freedom, p_value):
    assert chi_square_p_value(allowing_for(dispersion, freedom, score)) == pytest.approx(p_value, rel=0.03)


def test_the_area_under_the_curve_is_mann_and_whitneys_share_of_pairs():
    assert area_under_curve([0.9, 0.5, 0.5, 0.2, 1], [0.5, 0.1, 0.3, 0.9]) == 13.5 / 20
