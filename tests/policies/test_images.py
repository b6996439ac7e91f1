import pytest
import torch
import torch.nn.functional as F

from majorrl_policies.images import ConvolutionalEncoder, ThumbnailEncoder, TileEncoder


def images(*shape):
    return torch.randint(
        0, 256, (3, 2, *shape), dtype=torch.uint8, generator=torch.Generator().manual_seed(0)
    )


@pytest.mark.parametrize("shape", [(48, 64, 3), (84, 84, 4), (39, 50, 1)])
def test_the_crop_drops_only_pixels_that_the_convolutions_would_ignore(shape):
    encoder, pixels = ConvolutionalEncoder(shape, 8, torch.float32), images(*shape)
    whole = encoder.network((pixels.flatten(0, 1).float() - 128) / (64**2 + 1) ** 0.5)
    torch.testing.assert_close(encoder(pixels).flatten(0, 1), whole, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("kind", [ConvolutionalEncoder, ThumbnailEncoder, TileEncoder])
def test_the_mean_image_encodes_as_nothing_and_other_images_do_not(kind):
    encoder, pixels = kind((48, 64, 3), 8, torch.float32), images(48, 64, 3)
    encoder.observe(pixels, torch.arange(6).view(3, 2) == 0)
    assert encoder(pixels).abs().amax(2).gt(1e-3).flatten().tolist() == [False] + [True] * 5


@pytest.mark.parametrize("kind", [ConvolutionalEncoder, ThumbnailEncoder, TileEncoder])
def test_bfloat16_stays_near_float32(kind):
    exact, quick, pixels = (
        kind((48, 64, 3), 8, torch.float32),
        kind((48, 64, 3), 8, torch.bfloat16),
        images(48, 64, 3),
    )
    quick.load_state_dict(exact.state_dict())
    assert (quick(pixels) - exact(pixels)).norm() < 0.03 * exact(pixels).norm()


@pytest.mark.parametrize("shape", [(1, 1, 1), (7, 7, 3), (11, 21, 2), (35, 64, 3)])
def test_every_pixel_of_a_small_image_is_read(shape):
    network = ConvolutionalEncoder(shape, 8, torch.float32).network
    pixels = torch.randn(4, *shape, generator=torch.Generator().manual_seed(0), requires_grad=True)
    network(pixels).sum().backward()
    assert pixels.grad.any(0).all()


@pytest.mark.parametrize("shape", [(48, 64, 3), (84, 84, 4), (7, 7, 3), (50, 50, 20)])
def test_the_convolutions_are_torchs_however_they_are_folded(shape):
    network = ConvolutionalEncoder(shape, 8, torch.float32).network
    pixels = images(*shape)[0, :, : shape[0] // 4 * 4, : shape[1] // 4 * 4] / 255
    for layer in network:
        if isinstance(layer, torch.nn.Conv2d):
            expected = F.conv2d(
                pixels.permute(0, 3, 1, 2), layer.weight, layer.bias, layer.stride, layer.padding
            )
            pixels = layer(pixels)
            torch.testing.assert_close(pixels, expected.permute(0, 2, 3, 1), atol=1e-4, rtol=1e-4)


def test_tiles_are_two_convolutions_over_the_image_padded_to_whole_tiles():
    encoder, pixels = TileEncoder((20, 30, 2), 8, torch.float32), images(20, 30, 2)
    first, second, last = (layer for layer in encoder.network if isinstance(layer, torch.nn.Linear))
    planes = (F.pad(pixels.flatten(0, 1).permute(0, 3, 1, 2), (0, 6, 0, 4)) - 128.0) / (64**2 + 1) ** 0.5
    for layer, side in ((first, 4), (second, 3)):
        planes = F.conv2d(
            planes, layer.weight.view(32, side, side, -1).permute(0, 3, 1, 2), stride=side
        ).relu()
    expected = last(planes.permute(0, 2, 3, 1).flatten(1))
    torch.testing.assert_close(encoder(pixels).flatten(0, 1), expected, atol=1e-4, rtol=1e-4)
