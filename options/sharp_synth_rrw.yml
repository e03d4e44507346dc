# R5 with sharp, local reflections in part of the synthesis. The authors dropped this variant;
# they published neither its generator nor its share, so both are ours.
base: r5.yml
name: sharp_synth_rrw
datasets:
  train:
    sources:
      voc: {share: 40}
      voc_sharp:
        type: synthesis
        blend: sharp
        share: 15
        dataroot: datasets/train/VOCdevkit/VOC2012/PNGImages
        name_list: datasets/train/VOC2012_224_train_png.txt
        center_crop: 224
