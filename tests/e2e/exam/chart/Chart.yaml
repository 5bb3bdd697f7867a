apiVersion: v2
name: store
version: 1.4.0
