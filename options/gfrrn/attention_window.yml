base: ../gfrrn.yml
name: gfrrn_attention_window
network_g: {attention: window}
