# The loss as the paper states it, where that differs from the authors' code.
base: ../gfrrn.yml
name: gfrrn_paper
train:
  loss: {content_t: [1, 0.6], content_r: [1, 0.6], content_n: [0.3, 0.18], clip_labels: false}
