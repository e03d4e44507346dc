base: ../gfrrn.yml
name: gfrrn_tuning_full
network_g: {tuning: full}
