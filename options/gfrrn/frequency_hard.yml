base: ../gfrrn.yml
name: gfrrn_frequency_hard
network_g: {frequency: hard}
