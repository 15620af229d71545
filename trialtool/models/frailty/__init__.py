"""The joint frailty model: baselines, likelihood, smoothing and prediction."""
