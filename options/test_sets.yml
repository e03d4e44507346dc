# The five sets of LowAux's benchmark: 600 pairs.
protocol: lowaux
datasets:
  test_ceilnet_table2:
    name: ceilnet_table2
    dataroot_lq: datasets/test/testdata_CEILNET_table2/blended
    dataroot_gt: datasets/test/testdata_CEILNET_table2/transmission_layer
  test_real20:
    name: real20
    dataroot_lq: datasets/test/real20/blended
    dataroot_gt: datasets/test/real20/transmission_layer
  test_postcard:
    name: postcard
    dataroot_lq: datasets/test/postcard/blended
    dataroot_gt: datasets/test/postcard/transmission_layer
  test_objects:
    name: objects
    dataroot_lq: datasets/test/objects/blended
    dataroot_gt: datasets/test/objects/transmission_layer
  test_wild:
    name: wild
    dataroot_lq: datasets/test/wild/blended
    dataroot_gt: datasets/test/wild/transmission_layer
