base: ../gfrrn.yml
name: gfrrn_tuning_bitfit
network_g: {tuning: bitfit}
