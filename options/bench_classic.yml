# The protocol of the RDNet, DSIT and GFRRN papers: 494 pairs. Its numbers cannot be ranked against bench.yml's.
base: bench.yml
name: bench_classic
protocol: classic
datasets:
  test_ceilnet_table2: ~
  test_real20:
    dataroot_lq: datasets/test/real20_420/blended
    dataroot_gt: datasets/test/real20_420/transmission_layer
  test_postcard:
    dataroot_lq: datasets/test/postcard199/blended
    dataroot_gt: datasets/test/postcard199/transmission_layer
  test_wild:
    dataroot_lq: datasets/test/wild55/blended
    dataroot_gt: datasets/test/wild55/transmission_layer
  test_nature20:
    name: nature20
    dataroot_lq: datasets/test/nature20/blended
    dataroot_gt: datasets/test/nature20/transmission_layer
