def test_a_network_with_two_inputs(save):
    saved = save("openvino_models.py", ["openvino==2024.6.0"], ["openvino==2026.5.1"])
    assert saved.matches("*") == {"net": "openvino"}
    saved.matches_with_no_inputs("net.xml")
    saved.names_the_damage("net.xml")
    assert saved.recorded("net.xml") == ["openvino==2024.6.0"]
