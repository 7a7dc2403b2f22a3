"""The Gaussian-process sampler. docs/gp.md describes the method.

n: trials in a model   d: parameters   f: inputs, where a choice takes several   k: points to predict at
"""
