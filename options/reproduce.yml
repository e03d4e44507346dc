# RDNet from its pretrained parts, with the plain loss.
base: base.yml
name: reproduce
path:
  pretrain_network_g: ~
  pretrain_backbone: weights/focal.pth
  pretrain_rate_estimator: weights/cls_model.pth
train:
  optim_g: {lr: 2e-4, backbone_lr: 1e-4}
