base: two_stream.yml
name: dsrnet
network_g: {type: DSRNet}
datasets:
  train: {epoch_size: 4000, crop_size: 224, resize_margin: [0, 224]}
path:
  pretrain_vgg19: download
train: {total_iter: 200000}
