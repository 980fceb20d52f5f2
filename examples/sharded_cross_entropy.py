"""Cross-entropy over a vocabulary that is sharded across processes, as in tensor-parallel training.

Each rank holds some columns of the logits. The ranks exchange five floats for each row, and never the logits.
Run it with `python examples/sharded_cross_entropy.py`: it starts two ranks that talk over loopback.
"""

import os
import sys
import tempfile
from pathlib import Path

import torch
import torch.distributed as dist
import torch.multiprocessing as mp

import smxpack

RANKS = 2
ROWS = 64
VOCABULARY = 50257


def sharded_cross_entropy(shard: torch.Tensor, start: int, target: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Returns the mean loss, and its gradient for `shard`, which holds the logits' columns from `start` on."""
    mine = smxpack.compute_partials(shard)
    pieces = [torch.empty_like(mine) for _ in range(dist.get_world_size())]
    dist.all_gather(pieces, mine)
    # Every rank merges in the same order, and so gets the same bits.
    totals = smxpack.merge_partials(pieces)

    rows = torch.nonzero((target >= start) & (target < start + shard.shape[1]))[:, 0]
    columns = target[rows] - start
    target_logits = shard.new_zeros(len(target))
    target_logits[rows] = shard[rows, columns]
    dist.all_reduce(target_logits)
    # Unlike logsumexp minus the logit, this stays accurate when the target is nearly certain.
    loss = -smxpack.normalize(target_logits[:, None], totals, log=True).mean()

    gradient = smxpack.normalize(shard, totals)
    gradient[rows, columns] -= 1
    return loss, gradient.div_(len(target))


def run_rank(rank: int, rendezvous: str) -> None:
    dist.init_process_group("gloo", init_method=rendezvous, rank=rank, world_size=RANKS)
    smxpack.set_num_threads(1)

    # Each rank makes the whole batch, only to check its answer against the unsharded one.
    torch.manual_seed(0)
    logits = 3 * torch.randn(ROWS, VOCABULARY)
    target = torch.randint(VOCABULARY, (ROWS,))
    start, stop = rank * VOCABULARY // RANKS, (rank + 1) * VOCABULARY // RANKS

    loss, gradient = sharded_cross_entropy(logits[:, start:stop], start, target)

    whole = logits.double().requires_grad_()
    expected = torch.nn.functional.cross_entropy(whole, target)
    (expected_gradient,) = torch.autograd.grad(expected, whole)
    torch.testing.assert_close(loss.double(), expected, rtol=1e-6, atol=0)
    torch.testing.assert_close(gradient.double(), expected_gradient[:, start:stop], rtol=1e-6, atol=0)
    print(f"rank {rank}: columns {start} to {stop}, loss {loss:.5f}, unsharded {expected.item():.5f}")
    dist.destroy_process_group()


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo" if sys.platform == "linux" else "lo0"
    with tempfile.TemporaryDirectory() as directory:
        mp.start_processes(run_rank, (Path(directory, "rendezvous").as_uri(),), RANKS)  # type: ignore[attr-defined, no-untyped-call]
