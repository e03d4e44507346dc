# The five-set benchmark. It scores the untouched input, these methods and any path:pretrain_network_g.
base: test_sets.yml
name: bench
model_type: ReflectionModel
methods:
  r5: {weights: experiments/r5/models/net_g_best.pth, optional: true}
