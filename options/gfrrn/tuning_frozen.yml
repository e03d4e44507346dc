base: ../gfrrn.yml
name: gfrrn_tuning_frozen
network_g: {tuning: frozen}
