from explorer.payloads.sides import PayloadPair, PayloadSide
from explorer.services.masking import mask_payload_pair


def test_text_that_exceeds_a_parser_limit_is_masked_as_plain_text():
    side = PayloadSide.from_stored("After", f"{'[' * 200_000}] failed with password=heron48213")
    masked_side = mask_payload_pair(PayloadPair(side, side)).after
    assert masked_side.text.endswith("] failed with password=[masked 1]")
