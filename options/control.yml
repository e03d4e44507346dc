# The released RDNet fine-tuned with the plain loss: what R3 and R4 must beat.
base: base.yml
name: control
