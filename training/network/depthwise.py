"""Depthwise convolution whose gradients stay on oneDNN's fast paths."""

import torch
from torch.nn import functional

# oneDNN falls back to a reference loop for the weight gradient of wider filters.
WIDEST = 3


class Depthwise(torch.autograd.Function):
    """An unpadded depthwise convolution."""

    @staticmethod
    def forward(context, x, weight, stride):
        context.save_for_backward(x, weight)
        context.stride = stride
        return functional.conv2d(x, weight.to(x.dtype), stride=stride, groups=len(weight))

    @staticmethod
    def backward(context, gradient):
        x, weight = context.saved_tensors

        def backward(x, weight, wanted):
            mask = [index == wanted for index in range(3)]
            geometry = (context.stride, (0, 0), (1, 1), False, (0, 0), len(weight))
            return torch.ops.aten.convolution_backward(
                gradient.to(x.dtype), x, weight.to(x.dtype), None, *geometry, mask
            )[wanted]

        # The same goes for the input gradient of a strided filter in bfloat16.
        of_input = backward(x if context.stride == (1, 1) else x.float(), weight, 0)
        slack = x.shape[3] - weight.shape[3]
        of_weight = [
            backward(x.narrow(3, index * WIDEST, slack + part.shape[3]), part, 1)
            for index, part in enumerate(weight.split(WIDEST, 3))
        ]
        return of_input, torch.cat(of_weight, 3), None
