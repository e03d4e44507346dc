base: ../gfrrn.yml
name: gfrrn_attention_agent
network_g: {attention: agent}
