# GFRRN on timm's Swin-T. No exclusion term: it divides by the reflection's edges, which here start at zero.
base: base.yml
name: small_gfrrn
datasets:
  train: {crop_size: 64, resize_margin: [48, 128], effective_batch_size: 4}
network_g:
  type: GFRRN
  width: 8
  attention_blocks: [1, 1, 1, 1, 1]
  mugi_blocks: 1
  window: 8
  swin_width: 96
  swin_depths: [2, 2, 6, 2]
  swin_window: 7
  normalize_swin_input: true
  subtract_from_input: true
train:
  total_iter: 160
  optim_g: {type: Adam, lr: 1e-3}
  loss: {type: SeparationLoss, perceptual: 0, content_t: [1, 0.6], content_r: [1, 0.6], exclusion: 0}
