base: ../gfrrn.yml
name: gfrrn_frequency_none
network_g: {frequency: none}
