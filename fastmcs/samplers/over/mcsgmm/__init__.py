"""MCS-GMM: the sampler, its Gaussians, its overlap rule and its parents' weights."""
