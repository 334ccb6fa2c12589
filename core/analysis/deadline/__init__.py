"""How long must a decoder wait?"""
