"""The tree-structured Parzen estimator: a sampler for many cheap trials."""
