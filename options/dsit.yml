base: two_stream.yml
name: dsit
network_g: {type: DSIT}
path:
  pretrain_backbone: weights/swin_large_o365_finetune.pth
