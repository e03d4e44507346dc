# Minutes on a CPU: synthesis only, no VGG19, no choice of checkpoint, and real pairs to test on. Not a recipe itself.
model_type: ReflectionModel
datasets:
  train:
    epoch_size: 1000
    crop_size: 96
    resize_margin: [32, 128]
    turn: never
    keep_in_memory: true
    batch_size_per_gpu: 8
    num_worker_per_gpu: 0
    sources:
      glass: {type: synthesis, blend: glass, share: 65, dataroot: datasets/open_photos}
      dsit: {type: synthesis, blend: dsit, share: 15, dataroot: datasets/open_photos}
      clean: {type: synthesis, blend: clean, share: 20, dataroot: datasets/open_photos}
  test_real20:
    name: real20
    dataroot_lq: datasets/test/real20/blended
    dataroot_gt: datasets/test/real20/transmission_layer
    long_side: 192
  test_wild:
    name: wild
    dataroot_lq: datasets/test/wild/blended
    dataroot_gt: datasets/test/wild/transmission_layer
    long_side: 192
path:
  pretrain_backbone: timm
train:
  scheduler: {type: CosineAnnealingLR}
  warmup_iter: 20
  clip_grad_norm: 1
val: ~
logger: {print_freq: 50, save_checkpoint_freq: 100, keep_checkpoints: 1}
