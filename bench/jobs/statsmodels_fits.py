"""statsmodels: 60 small OLS fits, 10 logistic GLMs, a rolling OLS and a VAR with its responses."""

import numpy as np
import statsmodels.api as sm
from statsmodels.regression.rolling import RollingOLS

rng = np.random.default_rng(0)
x = sm.add_constant(rng.standard_normal((1500, 7)))
y = x[:, 1:2] + rng.standard_normal((1500, 60))


def run():
    total = sum(sm.OLS(column, x).fit(cov_type="HC1").bse.sum() for column in y.T)
    for column in y.T[:10]:
        total += sm.GLM(1.0 * (column > 0), x, sm.families.Binomial()).fit().params.sum()
    total += np.nanmean(RollingOLS(y[:, 0], x, window=60).fit().params)
    return total + sm.tsa.VAR(y[:, :5]).fit(6, ic="aic").params.sum()
