base: ../gfrrn.yml
name: gfrrn_tuning_lora
network_g: {tuning: lora}
