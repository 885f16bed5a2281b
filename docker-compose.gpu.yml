# Adds NVIDIA GPUs: docker compose -f docker-compose.yml -f docker-compose.gpu.yml up
services:
  tilebrot:
    mem_limit: ${REPLICA_MEMORY:-16g}
    environment:
      TILEBROT_DEVICES: ${TILEBROT_DEVICES:-gpu} # never fall back to the CPU unnoticed
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: all
              capabilities: [gpu, compute, utility]
