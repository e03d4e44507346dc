base: ../gfrrn.yml
name: gfrrn_tuning_adaptformer
network_g: {tuning: adaptformer}
