import concurrent.futures
import functools
import re
from pathlib import Path

import pytest
import tensorcert
import torch
import torch.nn.functional as F
from tensorcert import assert_conforms


def double(x):
    return x * 2


def fails(text, *arguments, **options):
    with pytest.raises(AssertionError, match=text):
        assert_conforms(*arguments, **options)


def test_the_readmes_example_passes():
    readme = (Path(__file__).parents[4] / "README.md").read_text()
    exec(re.search(r"```python\n(.*?)```", readme, re.DOTALL)[1], {})


def test_memory_is_judged_and_the_callers_tensors_stay():
    x = torch.randn(4, 5)
    before = x.clone()
    fails("input", lambda x: x.mul_(2).clone(), double, x)
    fails("shares memory", lambda x: x, torch.clone, x)
    fails("the mutated input `x`", lambda x: x + 1, lambda x: x.add_(1), x)
    assert_conforms(lambda x: x.sub_(-1), lambda x: x.add_(1), x)
    assert torch.equal(x, before)


def test_a_kernel_that_only_writes_is_judged_by_what_it_writes():
    def into(x, out):
        out.copy_(x * 2)

    assert_conforms(into, into, torch.randn(5), torch.zeros(5))
    fails("the mutated input `out`", lambda x, out: None, into, torch.randn(5), torch.zeros(5))


def test_a_second_run_shows_what_is_kept():
    answers = functools.cache(lambda: [])

    def stale(x):
        answers().append(x * 2)
        return answers()[0].clone()

    fails("in a second run", stale, double, torch.randn(5))
    workspace = torch.empty(5)
    fails("run before", lambda x: torch.mul(x, 2, out=workspace), double, torch.randn(5))


class Halved(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        return x * 2

    @staticmethod
    def backward(context, gradient):
        return gradient


def test_gradients_are_judged_where_inputs_require_them():
    x = torch.randn(5, requires_grad=True)
    fails("the gradient of `x`", Halved.apply, double, x)
    fails("no output has autograd history", lambda x: x.detach() * 2, double, x)
    assert_conforms(Halved.apply, double, x.detach())
    with torch.no_grad():
        assert_conforms(Halved.apply, double, x)

    def stops(x):
        with torch.no_grad():
            scale = x * 2
        return x * scale

    assert_conforms(lambda x: x * (x * 2).detach(), stops, x)
    fails("the gradient of `x`", lambda x: x * (x * 2), stops, x)
    assert x.grad is None


def test_arguments_and_results_may_be_nested_and_shared():
    def model(pair, scale, options):
        return {
            "sum": (pair[0] + pair[1]) * scale,
            "rest": [None, options["mask"].masked_fill(pair[0] > 0, -torch.inf)],
        }

    x = torch.randn(3, 4)
    assert_conforms(model, model, (x, x), 0.5, {"mask": torch.randn(3, 4), "name": "a"})
    assert_conforms(torch.add, torch.add, *torch.randn(3, 8).chunk(2, dim=1))
    assert_conforms(torch.add, torch.add, torch.randn(4).expand(30, 4), torch.tensor(2))

    def write_and_read(base, tail):
        base.add_(1)
        return tail * 2

    assert_conforms(write_and_read, write_and_read, x, x[1:])
    fails("output 0", lambda base, tail: [tail * 2, base.add_(1)][0], write_and_read, x, x[1:])
    with pytest.raises(tensorcert.Error, match="share memory"):
        assert_conforms(write_and_read, write_and_read, x[:2], x[1:])


def test_a_module_is_left_as_it_was():
    model = torch.nn.Sequential(torch.nn.Linear(6, 8), torch.nn.BatchNorm1d(8), torch.nn.GELU())
    x = torch.randn(16, 6, requires_grad=True)
    assert_conforms(torch.compile(model, backend="aot_eager"), model, x)
    assert model[1].num_batches_tracked == 0 and not model[1].running_mean.any()
    fails("output 0", lambda x: F.gelu(model[1](model[0](x)), approximate="tanh"), model.eval(), x)
    fails("changed the constant", lambda x: [model(x), model[0].bias.data.zero_()][0], model, x.detach())


def test_what_a_module_writes_to_its_buffers_is_judged():
    norm, x = torch.nn.BatchNorm1d(6), torch.randn(16, 6)
    assert_conforms(torch.nn.BatchNorm1d(6), norm, x)
    assert_conforms(lambda x: norm(x), norm, x)
    fails("output 1", torch.nn.BatchNorm1d(6, momentum=0.11), norm, x)
    with pytest.raises(tensorcert.Error, match="the reference writes to model_running_mean"):
        assert_conforms(lambda x: F.batch_norm(x, None, None, training=True), norm, x)


def test_the_callers_modes_hold_for_both():
    a, b = torch.randn(8, 8), torch.randn(8, 8)
    with torch.autocast("cpu", torch.bfloat16):
        assert_conforms(torch.mm, torch.mm, a, b)
    with torch.inference_mode():
        assert_conforms(torch.mm, torch.mm, a + 1, b)


@pytest.mark.parametrize(
    ("kind", "flawed", "reference"),
    [
        ("scales", lambda x: x.exp() / x.exp().sum(-1, keepdim=True), lambda x: x.softmax(-1)),
        ("specials", lambda x: torch.where(x > 0, x, 0), torch.relu),
        ("ties", lambda x: (x + 0.5).floor().copysign(x), torch.round),
        ("offset", lambda x: (x * x).mean(-1) - x.mean(-1) ** 2, lambda x: x.var(-1, correction=0)),
        ("layouts", lambda x: x.as_strided(x.shape, (x.size(1), 1)) * 2, double),
    ],
)
def test_further_data_finds_what_the_given_data_hides(kind, flawed, reference):
    x = torch.randn(8, 64)
    assert_conforms(flawed, reference, x)
    assert_conforms(reference, reference, x, also_try=[kind])
    fails("^with ", flawed, reference, x, also_try=[kind])


def test_declared_deviations_hold_for_one_call(tmp_path):
    def coarse(x):
        return x.exp() * (1 + 2e-6)

    x, declared = torch.randn(100), {"accuracy": [{"op": "exp", "dtype": "float32", "ulp": 40}]}
    assert_conforms(coarse, torch.exp, x, deviations=declared)
    fails("cause: exp in float32 is up to", coarse, torch.exp, x)
    fails("output 0", lambda x: x.exp() * (1 + 2e-5), torch.exp, x, deviations=declared)
    (tmp_path / "board.yaml").write_text("dtypes: [float32]\naccuracy: [{op: exp, dtype: float32, ulp: 40}]")
    assert_conforms(coarse, torch.exp, x, deviations=tmp_path / "board.yaml")
    assert_conforms(lambda x: x * 2 + 0, double, -torch.zeros(3).index_fill(0, torch.tensor(0), 1), level="practical")
    with pytest.raises(tensorcert.Error, match="did you mean `tf32`"):
        assert_conforms(coarse, torch.exp, x, deviations={"relaxations": {"tf23": True}})


def test_random_numbers_are_judged_by_their_spread():
    with pytest.warns(tensorcert.WeakVerdictWarning, match="its random numbers themselves"):
        assert_conforms(lambda x: x * (torch.rand_like(x) < 0.5) * 2, F.dropout, torch.randn(4096))
    fails("output 0", lambda x: x * (torch.rand_like(x) < 0.5), F.dropout, torch.randn(4096))


@torch.library.custom_op("acme::twice", mutates_args=())
def twice(x: torch.Tensor) -> torch.Tensor:
    return x * 2


twice.register_fake(torch.empty_like)


@pytest.mark.parametrize(
    ("reference", "why"),
    [
        (lambda x: x * 2 if x.sum() > 0 else x, "cannot be traced"),
        (lambda x: torch.from_numpy(x.detach().numpy() * 2), "cannot be traced"),
        (lambda x: x * (2 + 0 * x.data_ptr()), "cannot be traced"),
        (lambda x: (x * 2, 3), "returns a int"),
        (Halved.apply, "`Halved` has a backward of its own"),
        (lambda x: twice(x.detach()), "acme.twice"),
        (lambda x: x[torch.tensor([7])], "eager raised an error"),
    ],
)
def test_what_has_no_verdict_is_an_error(reference, why):
    with pytest.raises(tensorcert.Error, match=why):
        assert_conforms(double, reference, torch.ones(5, requires_grad=True))


def test_a_candidates_error_is_the_cause_and_an_interruption_costs_one_call():
    def raises(error):
        def candidate(x):
            raise error

        return candidate

    with pytest.raises(AssertionError, match="the candidate raised KeyError") as caught:
        assert_conforms(raises(KeyError("block")), double, torch.randn(3))
    assert isinstance(caught.value.__cause__, KeyError)
    with pytest.raises(KeyboardInterrupt):
        assert_conforms(raises(KeyboardInterrupt()), double, torch.randn(3))
    assert_conforms(double, double, torch.randn(3))


def test_threads_take_turns():
    def check(factor):
        assert_conforms(lambda x: x * factor, lambda x: factor * x, torch.randn(3))

    with concurrent.futures.ThreadPoolExecutor(3) as threads:
        list(threads.map(check, range(1, 7)))


def test_a_pass_that_proves_little_warns():
    with pytest.warns(tensorcert.WeakVerdictWarning, match="proves little"):
        assert_conforms(double, double, torch.zeros(4))
