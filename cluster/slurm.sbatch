#!/usr/bin/env bash
# Runs a majorrl command on a Ray cluster that lasts as long as the allocation, and requeues it until it ends:
#   sbatch cluster/slurm.sbatch train mujoco/HalfCheetah-6x1 --out "$HOME/runs/cheetah"
# majorrl's environment must be active, and every node must see your home and --out.
#SBATCH --job-name=majorrl
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=1
#SBATCH --exclusive
#SBATCH --time=04:00:00
#SBATCH --requeue
#SBATCH --signal=B:USR1@120
#SBATCH --open-mode=append
set -euo pipefail

[[ " $* " == *" --out"[\ =]* ]] || { echo "Give --out, or a requeued job would begin a new run." >&2; exit 2; }

# This job's own token, and a temporary folder short enough for Ray's sockets.
RAY_AUTH_TOKEN=$(python -c 'import secrets; print(secrets.token_hex(32))')
export RAY_AUTH_TOKEN RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0 RAY_TMPDIR=/tmp/ray$SLURM_JOB_ID
head=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | sed -n 1p)
address=$head:$((20000 + SLURM_JOB_ID % 10000))

srun --nodes=1 --ntasks=1 --nodelist="$head" ray start --block --head --port="${address#*:}" &
for _ in {1..60}; do
  ray health-check --address="$address" 2>/dev/null && break
  sleep 2
done
if ((SLURM_JOB_NUM_NODES > 1)); then
  # The run begins with the nodes that are up, and takes on the others as they join.
  others=$((SLURM_JOB_NUM_NODES - 1))
  srun --nodes=$others --ntasks=$others --exclude="$head" --kill-on-bad-exit=0 \
    ray start --block --address="$address" &
fi

RAY_ADDRESS=$address majorrl "$@" &
run=$!

save_and_requeue() {
  kill -TERM "$run"
  wait "$run" || scontrol requeue "$SLURM_JOB_ID"
  exit 0
}
trap save_and_requeue USR1
wait "$run"
