# R5: R4's best checkpoint, trained on with RRW's scenes in the mix.
base: r4.yml
name: r5
path:
  pretrain_network_g: experiments/r4/models/net_g_best.pth
datasets:
  train:
    sources:
      real89: {share: 15}
      nature200: {share: 15}
      voc: {share: 55}
      rrw: {share: 15}
